#pragma once

/* From now on a crash prints a backtrace on stderr, then dies of the same signal. */
void report_crashes(void);
