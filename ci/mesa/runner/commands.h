/* The [test] section. */
#pragma once

#include "driver.h"
#include "script.h"

struct test {
    GLuint program;
    struct size size;
    bool reads_pixels; /* False on a shim, which executes nothing. */
    double tolerance[4];
    bool failed;
};

/* Refuses a command that the runner does not know, before the driver has a chance to fail. */
void check_commands(const struct section *section);

void run_commands(const struct section *section, struct test *test);
