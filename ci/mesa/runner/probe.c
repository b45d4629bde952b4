#include "probe.h"

#include "driver.h"

#include <libiberty/libiberty.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef GLubyte pixel[4];

static bool matches(const pixel found, struct colour expected, const double tolerance[4])
{
    for (int i = 0; i < expected.channel_count; i++)
        if (fabs(found[i] / 255.0 - expected.channels[i]) > tolerance[i])
            return false;
    return true;
}

bool probe(const struct line *line, struct area area, struct colour expected,
           const double tolerance[4])
{
    int count = area.width * area.height, right = 0;
    pixel *pixels = XCNEWVEC(pixel, count);
    GL(ReadPixels)(area.x, area.y, area.width, area.height, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
    while (right < count && matches(pixels[right], expected, tolerance))
        right++;

    int shown = right == count ? 0 : right;
    printf("pixel %d,%d:", area.x + shown % area.width, area.y + shown / area.width);
    /* Two digits, since drivers may round a half to either side. */
    for (int i = 0; i < expected.channel_count; i++)
        printf(" %.2f", pixels[shown][i] / 255.0);
    putchar('\n');
    free(pixels);

    if (right < count)
        fprintf(stderr, "%s:%zu: wrong pixel for: %s\n", line->path, line->number, line->text);
    return right == count;
}
