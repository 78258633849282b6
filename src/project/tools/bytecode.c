/* bytecode SOURCE OUTPUT PARAMETERS compiles a script, as the body of a function with those
 * parameters, to QuickJS bytecode. That loads ten times as fast as the source. */
#include <quickjs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *read_as_function(const char *path, const char *parameters, size_t *len) {
    FILE *in = fopen(path, "rb");
    if (!in) return NULL;
    long size = fseek(in, 0, SEEK_END) ? -1 : ftell(in);
    char *text = size < 0 ? NULL : malloc((size_t)size + strlen(parameters) + 32);
    int failed = !text || fseek(in, 0, SEEK_SET);
    if (!failed) {
        *len = (size_t)sprintf(text, "(function (%s) {", parameters);
        *len += fread(text + *len, 1, (size_t)size, in);
        *len += (size_t)sprintf(text + *len, "\n})");
        failed = ferror(in);
    }
    fclose(in);
    if (!failed) return text;
    free(text);
    return NULL;
}

static int save(JSContext *js, JSValue script, const char *path) {
    size_t size;
    uint8_t *bytes = JS_WriteObject(js, &size, script, JS_WRITE_OBJ_BYTECODE);
    FILE *out = bytes ? fopen(path, "wb") : NULL;
    int failed = !out || fwrite(bytes, 1, size, out) != size;
    if (out) failed |= fclose(out) != 0;
    if (failed) perror(path);
    js_free(js, bytes);
    return failed;
}

static int report(JSContext *js, const char *path) {
    JSValue error = JS_GetException(js);
    const char *message = JS_ToCString(js, error);
    fprintf(stderr, "%s: %s\n", path, message);
    JS_FreeCString(js, message);
    JS_FreeValue(js, error);
    return 1;
}

int main(int argc, char **argv) {
    if (argc != 4) {
        fputs("usage: bytecode SOURCE OUTPUT PARAMETERS\n", stderr);
        return 2;
    }
    size_t len;
    char *source = read_as_function(argv[1], argv[3], &len);
    if (!source) {
        perror(argv[1]);
        return 1;
    }
    JSRuntime *runtime = JS_NewRuntime();
    JS_SetStripInfo(runtime, JS_STRIP_DEBUG);
    JSContext *js = JS_NewContext(runtime);
    JSValue script = JS_Eval(js, source, len, argv[1], JS_EVAL_FLAG_COMPILE_ONLY);
    int status = JS_IsException(script) ? report(js, argv[1]) : save(js, script, argv[2]);
    JS_FreeValue(js, script);
    JS_FreeContext(js);
    JS_FreeRuntime(runtime);
    free(source);
    return status;
}
