/* The name by which LibreChat has told the model to call a tool. */
#pragma once

#include "model/language.h"

/* In Python or bash, in a new string. It has only letters, digits and "_", and may be empty. */
char *tool_names_in_code(const char *name, Language language);
