/* A toy compiler with a GFX9 back end. It makes a kernel of a formula in x, which applies that to each float of an
 * array some number of times. The back end hands forms and values to the builder, and prints no text for it. */
#include <gpuas.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum opcode { LOAD_POINTER, LOAD_WORD, INDEX, SHIFT, LOAD, STORE, MOVE, ADD, SUBTRACT, MULTIPLY, COUNT, LOOP, END, OPCODES };

static const char *const form_texts[OPCODES] = {
    [LOAD_POINTER] = "s_load_dwordx2 ?, s[0:1], ?",
    [LOAD_WORD] = "s_load_dword ?, s[0:1], ?",
    [INDEX] = "v_lshl_add_u32 ?, s2, 6, v0",
    [SHIFT] = "v_lshlrev_b32 ?, ?, ?",
    [LOAD] = "global_load_dword ?, ?, ?",
    [STORE] = "global_store_dword ?, ?, ?",
    [MOVE] = "v_mov_b32 ?, ?",
    [ADD] = "v_add_f32 ?, ?, ?",
    [SUBTRACT] = "v_sub_f32 ?, ?, ?",
    [MULTIPLY] = "v_mul_f32 ?, ?, ?",
    [COUNT] = "s_sub_u32 ?, ?, 1",
    [LOOP] = "s_cbranch_scc0 ?",
    [END] = "s_endpgm",
};

/* What a driver sets up once, and shares among its threads. */
struct back_end {
    gpuas_assembler *assembler;
    gpuas_form *forms[OPCODES];
    gpuas_register vgpr, sgpr;
};

/* One compilation. */
struct compiler {
    const struct back_end *back_end;
    gpuas_builder *builder;
    const char *next; /* In the formula. */
    gpuas_value x;
    uint16_t free_vgpr;
};

static gpuas_messages *messages;

static void need(gpuas_status status)
{
    fputs(gpuas_messages_text(messages), stderr);
    gpuas_messages_free(messages);
    messages = NULL;
    if (status != GPUAS_OK)
        exit(1);
}

#define OPERANDS(...) (gpuas_value[]){__VA_ARGS__}, sizeof((gpuas_value[]){__VA_ARGS__}) / sizeof(gpuas_value)
#define TRY(c, opcode, messages, ...) \
    gpuas_builder_emit((c)->builder, (c)->back_end->forms[opcode], OPERANDS(__VA_ARGS__), messages)
#define EMIT(c, opcode, ...) need(TRY(c, opcode, &messages, __VA_ARGS__))

static gpuas_value new_vgpr(struct compiler *c)
{
    return gpuas_registers(c->back_end->vgpr, c->free_vgpr++, 1);
}

static gpuas_value binary(struct compiler *c, enum opcode opcode, gpuas_value left, gpuas_value right)
{
    gpuas_value result = new_vgpr(c);
    /* Only some constants fit in the second place. A refusal leaves the builder as it was. */
    if (TRY(c, opcode, NULL, result, left, right) != GPUAS_OK) {
        EMIT(c, MOVE, result, right);
        EMIT(c, opcode, result, left, result);
    }
    return result;
}

static bool eat(struct compiler *c, char wanted)
{
    c->next += strspn(c->next, " ");
    return *c->next == wanted && c->next++;
}

static gpuas_value sum(struct compiler *c);

static gpuas_value factor(struct compiler *c)
{
    if (eat(c, 'x'))
        return c->x;
    if (eat(c, '(')) {
        gpuas_value inner = sum(c);
        if (eat(c, ')'))
            return inner;
    }
    char *end;
    float number = strtof(c->next, &end);
    if (end == c->next) {
        fprintf(stderr, "the formula is wrong at `%s`\n", c->next);
        exit(1);
    }
    c->next = end;
    return gpuas_float(number);
}

static gpuas_value product(struct compiler *c)
{
    gpuas_value value = factor(c);
    while (eat(c, '*'))
        value = binary(c, MULTIPLY, value, factor(c));
    return value;
}

static gpuas_value sum(struct compiler *c)
{
    gpuas_value value = product(c);
    for (bool adds; (adds = eat(c, '+')) || eat(c, '-');)
        value = binary(c, adds ? ADD : SUBTRACT, value, product(c));
    return value;
}

/* The kernel is iterate(float *values, uint32_t repeats), and applies the formula repeats + 1 times. */
static gpuas_object *compile(const struct back_end *back_end, const char *formula)
{
    struct compiler compiler = {.back_end = back_end, .next = formula}, *c = &compiler;
    gpuas_value values_at, repeats_at, again, group = gpuas_int(64);
    need(gpuas_builder_new(back_end->assembler, formula, &c->builder, &messages));
    need(gpuas_builder_automatic(c->builder, true, &messages));
    need(gpuas_builder_begin_kernel(c->builder, "iterate", &messages));
    need(gpuas_builder_parameter(c->builder, "values", "ptr", &values_at, &messages));
    need(gpuas_builder_parameter(c->builder, "repeats", "u32", &repeats_at, &messages));
    need(gpuas_builder_directive(c->builder, ".workgroup_size", &group, 1, &messages));
    need(gpuas_builder_label(c->builder, &again));

    gpuas_value values = gpuas_registers(back_end->sgpr, 4, 2), repeats = gpuas_registers(back_end->sgpr, 6, 1);
    gpuas_value offset = new_vgpr(c);
    c->x = new_vgpr(c);
    EMIT(c, LOAD_POINTER, values, values_at);
    EMIT(c, LOAD_WORD, repeats, repeats_at);
    EMIT(c, INDEX, offset);
    EMIT(c, SHIFT, offset, gpuas_int(2), offset);
    EMIT(c, LOAD, c->x, offset, values);
    need(gpuas_builder_define(c->builder, again, &messages));
    gpuas_value result = sum(c);
    EMIT(c, MOVE, c->x, result);
    EMIT(c, COUNT, repeats, repeats);
    EMIT(c, LOOP, again);
    EMIT(c, STORE, offset, c->x, values);
    need(gpuas_builder_emit(c->builder, back_end->forms[END], NULL, 0, &messages));
    need(gpuas_builder_end_kernel(c->builder, &messages));

    gpuas_object *object;
    need(gpuas_builder_finish(c->builder, &object, &messages));
    gpuas_builder_free(c->builder);
    return object;
}

int main(void)
{
    struct back_end back_end;
    need(gpuas_assembler_new(&(gpuas_target){.cpu = "gfx900", .triple = "amdgcn-amd-amdhsa"}, &back_end.assembler,
                             &messages));
    need(gpuas_assembler_set(back_end.assembler, "warnings", "error", &messages));
    need(gpuas_assembler_register(back_end.assembler, "v0", &back_end.vgpr, &messages));
    need(gpuas_assembler_register(back_end.assembler, "s0", &back_end.sgpr, &messages));
    for (int opcode = 0; opcode < OPCODES; opcode++)
        need(gpuas_form_new(back_end.assembler, form_texts[opcode], &back_end.forms[opcode], &messages));

    gpuas_object *object = compile(&back_end, "x * 2.5 * (1 - x) + 0.125");
    gpuas_buffer *report;
    need(gpuas_object_report(object, "text", &report, &messages));
    fputs((const char *)gpuas_buffer_data(report), stdout);

    enum { VALUES = 128 };
    float values[VALUES];
    uint32_t repeats = 2;
    for (int i = 0; i < VALUES; i++)
        values[i] = (float)i / VALUES;
    gpuas_argument arguments[] = {{values, sizeof values, true}, {&repeats, sizeof repeats, false}};
    need(gpuas_object_run(object, &(gpuas_launch){.grid = {VALUES}, .arguments = arguments, .argument_count = 2},
                          &messages));
    int wrong = 0;
    for (int i = 0; i < VALUES; i++) {
        double x = (double)i / VALUES;
        for (uint32_t turn = 0; turn <= repeats; turn++)
            x = x * 2.5 * (1 - x) + 0.125;
        wrong += !(values[i] > x - 1e-5 && values[i] < x + 1e-5);
    }
    printf("%d of %d results differ from the host's\n", wrong, VALUES);

    gpuas_buffer_free(report);
    gpuas_object_free(object);
    for (int opcode = 0; opcode < OPCODES; opcode++)
        gpuas_form_free(back_end.forms[opcode]);
    gpuas_assembler_free(back_end.assembler);
    return wrong != 0;
}
