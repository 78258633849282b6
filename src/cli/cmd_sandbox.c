#include "cli/command.h"
#include "web/query.h"

static bool sandbox(Args *args, Err *err) {
    return query_answer(args->arena, args->operands.items[0], err);
}

const Command CMD_SANDBOX = {"sandbox",
                             "JOB",
                             1,
                             1,
                             GROUP_INTERNAL,
                             "answer one query of the page; serve and report start this themselves",
                             "tarn sandbox job.json",
                             .run = sandbox};
