// Spells numbers. A character is its place in "0123456789-.einfNa".

const uint MINUS = 10, POINT = 11, E = 12, I = 13, N = 14, F = 15, CAPITAL_N = 16, A = 17;
const uint SPACE = 18;
// No number takes more characters.
const uint LONGEST = 12;

uint text[4 * (LONGEST + 1)];
uint text_length = 0;

void put(uint character) {
    text[text_length++] = character;
}

// A point goes before the last `decimals` digits.
void put_digits(uint value, uint decimals) {
    uint unit = 1, count = 1;
    for (; value / unit >= 10 || count <= decimals; count++) unit *= 10;
    for (; count > 0; count--) {
        if (count == decimals) put(POINT);
        put(value / unit % 10);
        unit /= 10;
    }
}

void put_int(int value) {
    if (value < 0) put(MINUS);
    put_digits(value < 0 ? 0u - uint(value) : uint(value), 0);
}

// `pow` would be wrong in the sixth digit.
float times_power_of_ten(float value, int power) {
    const float SQUARES[6] = float[](1e1, 1e2, 1e4, 1e8, 1e16, 1e32);
    precise float result = value;
    for (int bit = 0; bit < 6; bit++) {
        if ((abs(power) >> bit & 1) != 0) result = power > 0 ? result * SQUARES[bit] : result / SQUARES[bit];
    }
    return result;
}

// To six digits, with an exponent below 0.0001 and from a million on. It takes bits, since a device
// may treat NaN and the smallest numbers as it likes.
void put_float(uint bits) {
    uint magnitude = bits & 0x7fffffff;
    if (magnitude > 0x7f800000) {
        put(CAPITAL_N); put(A); put(CAPITAL_N);
        return;
    }
    if (bits != magnitude) put(MINUS);
    if (magnitude == 0x7f800000) {
        put(I); put(N); put(F);
        return;
    }
    if (magnitude == 0) {
        put(0);
        return;
    }
    bool subnormal = magnitude < 0x00800000;
    float value = subnormal ? float(magnitude) * 1.4012985 : uintBitsToFloat(magnitude);
    // The estimate is never too high.
    int exponent = int(floor(log2(value) * 0.30103 - 0.001));
    uint digits = uint(times_power_of_ten(value, 5 - exponent) + 0.5);
    if (digits >= 1000000) digits = uint(times_power_of_ten(value, 5 - ++exponent) + 0.5);
    if (subnormal) exponent -= 45;

    bool plain = exponent >= -4 && exponent < 6;
    uint decimals = plain ? 5 - exponent : 5;
    for (; decimals > 0 && digits % 10 == 0; decimals--) digits /= 10;
    put_digits(digits, decimals);
    if (!plain) {
        put(E);
        put_int(exponent);
    }
}
