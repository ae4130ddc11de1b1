#!/bin/sh
# Stands in for a C compiler and an archiver where Rust is only checked: it leaves its output empty.
previous=
for argument; do
    case $previous in -o | cq | cqD | crs) : >"$argument" ;; esac
    case $argument in
    -Fo*) : >"${argument#-Fo}" ;;
    -out:*) : >"${argument#-out:}" ;;
    esac
    previous=$argument
done
