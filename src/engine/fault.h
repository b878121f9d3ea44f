/*
 * Reads what a program itself reports of why it failed. It may lie, so that can only ever explain a
 * failure, never excuse one.
 *
 * The Python and Node shims write six NUL-ended fields to the stage's fault pipe: the exception's
 * type, its message, its line in the script or 0, a cause (an errno's name, FORK, PACKAGE or
 * nothing), the absolute path or the package at fault, and "read", "write" or nothing. A shell
 * has only the end of its stderr, as has a program that printed its exception and exited. When
 * Python ends with no exception, all six are empty.
 */
#pragma once

#include "model/result.h"

/* Leaves the fault empty if the record is not whole. */
void fault_parse(Bytes record, Fault *fault);

/* Node knows the line of some errors only when it prints them. */
void fault_find_line(Bytes errors, const char *script, Fault *fault);

/* Returns whether stderr ends with an import that failed. */
bool fault_find_package(Bytes errors, Fault *fault);

void fault_from_shell(Bytes errors, Bytes code, Fault *fault);
