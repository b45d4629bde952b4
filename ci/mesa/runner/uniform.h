#pragma once

#include "driver.h"
#include "script.h"

/* Carries out `uniform TYPE NAME VALUE...`, given the words from TYPE on. */
void set_uniform(GLuint program, const struct line *line, const char *words);
