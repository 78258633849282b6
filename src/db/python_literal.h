/* python_literal.h: the SQL function parse_python(text), for data that holds Python's repr of a
 * value, such as "{u'lot': False}". It gives JSON, or NULL for None; anything else is an error. */
#pragma once

#include <duckdb.h>

/* Once per instance. */
void python_literal_register(duckdb_connection connection);
