/* fault.h: named places where a test can make tarn fail or die. They do nothing in a release.
 *
 * TARN_FAULT=ACTION:NAME:N acts on the Nth hit of the point NAME, or of any point if NAME is "*".
 * ACTION is "fail" (ERR_IO), "kill" (SIGKILL), or "pause" (SIGSTOP, until the test sends SIGCONT).
 * Acting prints "fault NAME" to standard error, so a sweep knows when it has run out of hits. */
#pragma once

#include "base/err.h"

/* Always true in build/tarn. The tests' build/tarn-faults links the one in tests/faults instead, so
 * both programs are made of the same objects. */
MUST_USE bool fault_hit(const char *name, Err *err);
#define FAULT(name, err) TRY(fault_hit(name, err))
