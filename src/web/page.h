/* page.h: the page's files, and the routes for dashboards, tables and SQL. docs/dashboards.md
 * describes them. */
#pragma once

#include "web/server.h"

extern const Route PAGE_ROUTES[];
