#include "program.h"

#include "status.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_LOG = 8192 };

static const struct shader_kind {
    const char *section;
    GLenum type;
    const char *given_source;
} kinds[] = {
    {"vertex shader", GL_VERTEX_SHADER, ""},
    {"vertex shader passthrough", GL_VERTEX_SHADER,
     "#if __VERSION__ < 130\n"
     "attribute vec4 piglit_vertex;\n"
     "#else\n"
     "in vec4 piglit_vertex;\n"
     "#endif\n"
     "void main() { gl_Position = piglit_vertex; }\n"},
    {"geometry shader", GL_GEOMETRY_SHADER, ""},
    {"fragment shader", GL_FRAGMENT_SHADER, ""},
};

static const struct shader_kind *kind_of(const struct section *section)
{
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (section_is(section, kinds[i].section))
            return &kinds[i];
    return NULL;
}

bool is_shader(const struct section *section)
{
    return kind_of(section) != NULL;
}

static bool states_version(const struct section *section)
{
    for (size_t i = 0; i < section->line_count; i++)
        if (strstr(section->lines[i].text, "#version"))
            return true;
    return false;
}

static char *source_of(const struct section *section, int glsl_version)
{
    char *source;
    size_t length;
    FILE *stream = open_memstream(&source, &length);
    if (!stream)
        stop(STATUS_SETUP, "out of memory");
    if (!states_version(section))
        fprintf(stream, "#version %d\n", glsl_version);
    fputs(kind_of(section)->given_source, stream);
    for (size_t i = 0; i < section->line_count; i++)
        fprintf(stream, "%s\n", section->lines[i].text);
    fclose(stream);
    return source;
}

static GLuint compile(const struct section *section, int glsl_version)
{
    GLuint shader = GL(CreateShader)(kind_of(section)->type);
    char *source = source_of(section, glsl_version);
    GL(ShaderSource)(shader, 1, (const char *[]){source}, NULL);
    GL(CompileShader)(shader);
    free(source);

    GLint compiled = GL_FALSE;
    GL(GetShaderiv)(shader, GL_COMPILE_STATUS, &compiled);
    if (!compiled) {
        char log[LONGEST_LOG] = "";
        GL(GetShaderInfoLog)(shader, sizeof log, NULL, log);
        stop(STATUS_REJECTED, "%s:%zu: the %s does not compile:\n%s", section->header->path,
             section->header->number, section->header->text, log);
    }
    return shader;
}

static void link_program(GLuint program)
{
    GLint linked = GL_FALSE;
    GL(BindAttribLocation)(program, VERTEX_ATTRIBUTE, "piglit_vertex");
    GL(LinkProgram)(program);
    GL(GetProgramiv)(program, GL_LINK_STATUS, &linked);
    if (!linked) {
        char log[LONGEST_LOG] = "";
        GL(GetProgramInfoLog)(program, sizeof log, NULL, log);
        stop(STATUS_REJECTED, "the shaders do not link:\n%s", log);
    }
}

GLuint build_program(const struct script *script, int glsl_version)
{
    enter_stage("compile");
    GLuint program = GL(CreateProgram)();
    for (size_t i = 0; i < script->section_count; i++)
        if (is_shader(&script->sections[i]))
            GL(AttachShader)(program, compile(&script->sections[i], glsl_version));
    enter_stage("link");
    link_program(program);
    return program;
}

void delete_shaders(GLuint program)
{
    for (;;) {
        GLuint shader = 0;
        GL(GetAttachedShaders)(program, 1, NULL, &shader);
        if (!shader)
            return;
        GL(DetachShader)(program, shader);
        GL(DeleteShader)(shader);
    }
}
