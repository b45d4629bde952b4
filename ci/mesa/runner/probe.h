#pragma once

#include "script.h"

struct area {
    int x, y, width, height;
};

struct colour {
    int channel_count;
    const double *channels;
};

/* Prints the area's first wrong pixel on stdout, or its first pixel if all are right. */
bool probe(const struct line *line, struct area area, struct colour expected,
           const double tolerance[4]);
