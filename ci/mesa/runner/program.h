/* The shader sections, as one GL program. */
#pragma once

#include "driver.h"
#include "script.h"

/* Where `draw rect` puts its corners: piglit_vertex, and so gl_Vertex too. */
enum { VERTEX_ATTRIBUTE = 0 };

bool is_shader(const struct section *section);

/* Ends the run if the driver rejects a shader or the link. */
GLuint build_program(const struct script *script, int glsl_version);

/* Detaches and deletes the shader objects, which a linked program must not need. */
void delete_shaders(GLuint program);
