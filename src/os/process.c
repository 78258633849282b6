#include "os/process.h"

#include "os/os.h"
#include "os/system.h"

#include <signal.h>
#include <uv.h>

typedef struct {
    uv_pipe_t pipe;
    Buf bytes;
} Output;

typedef struct {
    uv_process_t process;
    uv_timer_t timer;
    Output outputs[2];
    double deadline;
    bool exited;
    const ProcessSpec *spec;
    ProcessResult *result;
} Child;

static void give_room(uv_handle_t *pipe, size_t wanted, uv_buf_t *room) {
    *room = uv_buf_init(buf_reserve(&((Output *)pipe)->bytes, wanted), (unsigned)wanted);
}

static void on_read(uv_stream_t *pipe, ssize_t n, const uv_buf_t *room) {
    (void)room;
    if (n > 0) ((Output *)pipe)->bytes.len += (size_t)n;
    if (n < 0) uv_read_stop(pipe);
}

static void on_child_exit(uv_process_t *process, int64_t status, int killed_by) {
    Child *child = process->data;
    child->exited = true;
    child->result->status = killed_by ? 128 + killed_by : (int)status;
}

static void on_tick(uv_timer_t *timer) {
    Child *child = timer->data;
    /* Its own children may hold the pipes open after it has gone. */
    if (child->exited) uv_stop(timer->loop);
    if (child->exited) return;
    child->result->timed_out = child->deadline && os_seconds() > child->deadline;
    bool is_unwanted = child->spec->is_unwanted && child->spec->is_unwanted(child->spec->context);
    if (child->result->timed_out || is_unwanted || cancel_requested())
        uv_process_kill(&child->process, SIGKILL);
}

static void close_handle(uv_handle_t *handle, void *unused) {
    (void)unused;
    if (!uv_is_closing(handle)) uv_close(handle, NULL);
}

bool process_run(Arena *a, const ProcessSpec *spec, ProcessResult *out, Err *err) {
    Invocation call;
    TRY(system_invocation(a, spec->folder, spec->argv, &call, err));
    uv_loop_t loop;
    int problem = uv_loop_init(&loop);
    if (problem) return fail(err, ERR_IO, "could not run a program: %s", uv_strerror(problem));
    *out = (ProcessResult){0};
    Child child = {.spec = spec, .result = out};
    if (spec->timeout_ms) child.deadline = os_seconds() + (double)spec->timeout_ms / 1000;
    uv_stdio_container_t stdio[3] = {{UV_IGNORE}};
    for (int i = 0; i < 2; i++) {
        child.outputs[i].bytes.arena = a;
        uv_pipe_init(&loop, &child.outputs[i].pipe, 0);
        stdio[i + 1].flags = UV_CREATE_PIPE | UV_WRITABLE_PIPE;
        stdio[i + 1].data.stream = (uv_stream_t *)&child.outputs[i].pipe;
    }
    uv_process_options_t options = {.exit_cb = on_child_exit,
                                    .file = call.file,
                                    .args = call.args,
                                    .flags = UV_PROCESS_WINDOWS_VERBATIM_ARGUMENTS,
                                    .env = os_environment(a, spec->env),
                                    .cwd = spec->folder,
                                    .stdio_count = 3,
                                    .stdio = stdio};
    problem = uv_spawn(&loop, &child.process, &options);
    if (!problem) {
        uv_timer_init(&loop, &child.timer);
        child.process.data = child.timer.data = &child;
        uv_timer_start(&child.timer, on_tick, 100, 100);
        uv_unref((uv_handle_t *)&child.timer);
        for (int i = 0; i < 2; i++) uv_read_start(stdio[i + 1].data.stream, give_room, on_read);
        uv_run(&loop, UV_RUN_DEFAULT);
    }
    uv_walk(&loop, close_handle, NULL);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    out->out = buf_bytes(&child.outputs[0].bytes);
    out->errors = buf_bytes(&child.outputs[1].bytes);
    if (!problem) return cancel_check(err);
    return fail(err, problem == UV_ENOENT ? ERR_MISSING : ERR_IO, "could not run \"%s\": %s",
                spec->argv.items[0], uv_strerror(problem));
}
