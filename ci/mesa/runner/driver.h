/* A GL context, with no window, on the driver that lies beside the runner. */
#pragma once

#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>

/* GL(Clear) is glClear. The build has no libGL, so each function comes through EGL. */
#define GL(name) ((__typeof__(&gl##name))gl_function("gl" #name))
void (*gl_function(const char *name))(void);

struct size {
    int width, height;
};

/* Ends the run unless the driver is the build's own, and its name holds `renderer`. */
void open_driver(const char *renderer);

void create_framebuffer(struct size size);
