// The Cholesky graph as OpenMP tasks. `update` is the very function that Kelson's tasks call.

#include <vector>

using Update = void (*)(const void* matrix, int row, int column, int k);

extern "C" void cholesky_openmp(const void* matrix, int n, int threads, Update update) {
    // One byte stands for each block in the `depend` clauses.
    std::vector<char> tokens(n * n);
    [[maybe_unused]] char* block = tokens.data();

#pragma omp parallel num_threads(threads)
#pragma omp single
    for (int k = 0; k < n; k++) {
#pragma omp task depend(inout : block[k * n + k])
        update(matrix, k, k, k);

        for (int i = k + 1; i < n; i++) {
#pragma omp task depend(in : block[k * n + k]) depend(inout : block[i * n + k])
            update(matrix, i, k, k);
        }

        for (int j = k + 1; j < n; j++) {
#pragma omp task depend(in : block[j * n + k]) depend(inout : block[j * n + j])
            update(matrix, j, j, k);

            for (int i = j + 1; i < n; i++) {
#pragma omp task depend(in : block[i * n + k], block[j * n + k]) depend(inout : block[i * n + j])
                update(matrix, i, j, k);
            }
        }
    }
}
