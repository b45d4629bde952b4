/* How the runner tells its caller where it is and how it ended. */
#pragma once

enum status {
    STATUS_PASS = 0,
    STATUS_WRONG = 1,    /* The driver gave a wrong pixel or a GL error. */
    STATUS_SETUP = 2,    /* The test file or the set-up is at fault: no verdict on the driver. */
    STATUS_REJECTED = 3, /* The driver refused a shader, or lacks what the test requires. */
};

/* Says on stderr what the driver is about to do, so that a crash or a hang has a stage. */
void enter_stage(const char *name);

/* Prints the reason on stderr, and exits. */
__attribute__((noreturn, format(printf, 2, 3))) void stop(enum status status, const char *format,
                                                          ...);
