/* The [require] section. */
#pragma once

#include "driver.h"
#include "script.h"

struct requirements {
    int glsl_version; /* As in #version, for shaders that do not say. */
    struct size size;
};

/* Ends the run if the open driver lacks something that the script requires. */
struct requirements check_requirements(const struct script *script);
