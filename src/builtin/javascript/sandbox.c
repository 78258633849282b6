#include "builtin/javascript/sandbox.h"

#include "builtin/type.h"

#include "base/embed.h"
#include "base/js_heap.h"
#include "os/os.h"

#include <pthread.h>
#include <stdlib.h>

extern const Embedded JAVASCRIPT_PRELUDE[];

enum { STACK_LIMIT = 2 << 20, MOST_KEPT = 8 };
#define FILE_NAME "<function>" /* in stack traces */

struct Sandbox {
    Arena *arena;
    Bytes source;
    bool is_volatile;
    JsHeap *heap;
    JSContext *js;
    JSValue function;
    double deadline; /* zero until the call has run long enough to be asked whether to stop */
    bool is_out_of_time;
    const char *refused;
};

static int should_stop(JSRuntime *runtime, void *opaque) {
    (void)runtime;
    Sandbox *box = opaque;
    double now = os_seconds();
    if (box->deadline == 0) box->deadline = now + SANDBOX_SECONDS;
    box->is_out_of_time = now > box->deadline;
    return box->is_out_of_time || box->refused || js_heap_exhausted(box->heap) ||
           cancel_requested();
}

static JSValue refuse(JSContext *js, JSValueConst self, int count, JSValueConst *args) {
    (void)self, (void)count;
    Sandbox *box = JS_GetContextOpaque(js);
    if (!box->refused) box->refused = JS_ToCString(js, args[0]);
    return JS_ThrowTypeError(js, "not supported");
}

static Sandbox *sandbox_new(Arena *a) {
    Sandbox *box = NEW(a, Sandbox);
    box->arena = a;
    box->heap = js_heap_new(a, SANDBOX_MEMORY);
    JSRuntime *runtime = js_heap_runtime(box->heap);
    JS_SetMaxStackSize(runtime, STACK_LIMIT);
    JS_SetInterruptHandler(runtime, should_stop, box);
    box->js = JS_NewContext(runtime);
    JS_SetContextOpaque(box->js, box);
    return box;
}

/* The sandbox is about to be freed, so nothing here is freed by itself. */
bool sandbox_fail(JSContext *js, Err *err) {
    JSValue error = JS_GetException(js);
    JSValue stack = JS_IsError(js, error) ? JS_GetPropertyStr(js, error, "stack") : JS_UNDEFINED;
    const char *message = JS_ToCString(js, error);
    const char *trace = JS_IsString(stack) ? JS_ToCString(js, stack) : NULL;
    err_set(err, ERR_INPUT, "%s", message ? message : "an exception that has no text");
    const char *place = trace ? strstr(trace, FILE_NAME ":") : NULL;
    if (place) err_context(err, "line %ld of its code", strtol(place + sizeof FILE_NAME, NULL, 10));
    return false;
}

static bool evaluate(Sandbox *box, const char *name, Bytes source, int flags, JSValue *out,
                     Err *err) {
    *out = JS_Eval(box->js, source.data, source.len, name, flags);
    return !JS_IsException(*out) || sandbox_fail(box->js, err);
}

bool sandbox_check_syntax(Bytes source, Err *err) {
    Arena *a = arena_new();
    JSValue compiled;
    bool ok =
        evaluate(sandbox_new(a), FILE_NAME, source, JS_EVAL_FLAG_COMPILE_ONLY, &compiled, err);
    arena_free(a);
    return ok;
}

static bool sandbox_open(Sandbox *box, Err *err) {
    JSContext *js = box->js;
    JSValue prelude,
        args[] = {JS_NewCFunction(js, refuse, "refuse", 1), JS_NewBool(js, box->is_volatile)};
    TRY(evaluate(box, "<built in>", embedded_bytes(JAVASCRIPT_PRELUDE), 0, &prelude, err));
    if (JS_IsException(JS_Call(js, prelude, JS_UNDEFINED, COUNT(args), args)))
        return sandbox_fail(js, err);
    return evaluate(box, FILE_NAME, box->source, 0, &box->function, err);
}

/* A thread's sandboxes, with the last one entered first. Making one costs hundreds of calls. */
static pthread_key_t kept_key;

static void free_kept(void *subject) {
    Sandbox **kept = subject;
    for (size_t i = 0; i < MOST_KEPT; i++)
        if (kept[i]) arena_free(kept[i]->arena);
    free(kept);
}

static void make_kept_key(void) { pthread_key_create(&kept_key, free_kept); }

static Sandbox **kept_by_thread(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_kept_key);
    Sandbox **kept = pthread_getspecific(kept_key);
    if (kept) return kept;
    kept = calloc(MOST_KEPT, sizeof(Sandbox *));
    if (!kept || pthread_setspecific(kept_key, kept)) abort();
    return kept;
}

static bool is_sandbox_of(const Sandbox *box, Bytes source, bool is_volatile) {
    return box && box->is_volatile == is_volatile && box->source.len == source.len &&
           memcmp(box->source.data, source.data, source.len) == 0;
}

bool sandbox_enter(Bytes source, bool is_volatile, Sandbox **out, Err *err) {
    Sandbox **kept = kept_by_thread();
    size_t at = 0;
    while (at < MOST_KEPT && !is_sandbox_of(kept[at], source, is_volatile)) at++;
    bool is_new = at == MOST_KEPT;
    if (is_new) {
        if (kept[--at]) arena_free(kept[at]->arena);
        kept[at] = sandbox_new(arena_new());
        kept[at]->source = (Bytes){str_slice(kept[at]->arena, source.data, source.len), source.len};
        kept[at]->is_volatile = is_volatile;
    }
    Sandbox *box = *out = kept[at];
    for (; at; at--) kept[at] = kept[at - 1];
    kept[0] = box;
    JS_UpdateStackTop(JS_GetRuntime(box->js));
    box->deadline = 0;
    return !is_new || sandbox_open(box, err) || sandbox_leave(box, false, err);
}

JSContext *sandbox_context(Sandbox *box) { return box->js; }

bool sandbox_call(Sandbox *box, JSValue *args, size_t count, JSValue *out, Err *err) {
    JSContext *js = box->js, *job;
    JSRuntime *runtime = JS_GetRuntime(js);
    JSValue result = *out = JS_Call(js, box->function, JS_UNDEFINED, (int)count, args);
    if (JS_IsException(result)) return sandbox_fail(js, err);
    while (JS_IsJobPending(runtime) && !should_stop(runtime, box))
        if (JS_ExecutePendingJob(runtime, &job) < 0) return sandbox_fail(js, err);
    int state = (int)JS_PromiseState(js, result);
    if (state < 0) return true;
    if (state == JS_PROMISE_PENDING) return fail(err, ERR_INPUT, "its promise is never settled");
    *out = JS_PromiseResult(js, result);
    JS_FreeValue(js, result);
    if (state == JS_PROMISE_FULFILLED) return true;
    JS_Throw(js, *out);
    return sandbox_fail(js, err);
}

static bool check_limits(const Sandbox *box, Err *err) {
    TRY(cancel_check(err));
    if (box->refused) return fail_unsupported(err, "%s is not supported", box->refused);
    if (js_heap_exhausted(box->heap))
        return fail(err, ERR_INPUT, "it needs over its limit of %d MB", SANDBOX_MEMORY >> 20);
    return !box->is_out_of_time ||
           fail(err, ERR_INPUT, "one call ran for over its limit of %d seconds", SANDBOX_SECONDS);
}

bool sandbox_leave(Sandbox *box, bool went_well, Err *err) {
    if (check_limits(box, err) && went_well) return true;
    kept_by_thread()[0] = NULL;
    arena_free(box->arena);
    return false;
}
