#include "status.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void enter_stage(const char *name)
{
    fprintf(stderr, "stage: %s\n", name);
}

void stop(enum status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("shader-runner: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(status);
}
