/* With compiler.c, calls every function of gpuas.h, rightly and wrongly. Expected bytes are llvm-mc's. */
#include <gpuas.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, #condition, __LINE__)
#define OK(call) CHECK((call) == GPUAS_OK)
#define REFUSED(call) CHECK((call) == GPUAS_BAD_ARGUMENT)
#define MISSING(call) CHECK((call) == GPUAS_NOT_FOUND)

static void check(bool holds, const char *text, int line)
{
    if (!holds) {
        fprintf(stderr, "line %d: %s\n", line, text);
        exit(1);
    }
}

static const gpuas_target gfx600 = {.cpu = "gfx600"};
static const uint32_t add_and_end[] = {0x06000501, 0xbf810000};

static gpuas_assembler *new_assembler(void)
{
    gpuas_assembler *assembler;
    OK(gpuas_assembler_new(&gfx600, &assembler, NULL));
    return assembler;
}

static bool include(void *user, const char *name, const char *from, const void **contents, size_t *size)
{
    CHECK(strcmp(from, "k.s") == 0);
    *contents = user;
    *size = strlen(user);
    return strcmp(name, "end.inc") == 0;
}

static gpuas_status assemble(const gpuas_assembler *assembler, const char *source, gpuas_object **object,
                             gpuas_messages **messages)
{
    return gpuas_assemble(assembler, "k.s", source, strlen(source), include, "s_endpgm", object, messages);
}

/* Checks that a call failed with this code, and frees its messages. */
static void expect_failure(gpuas_status status, gpuas_messages **messages, const char *code)
{
    gpuas_message message;
    CHECK(status == GPUAS_FAILED);
    OK(gpuas_messages_get(*messages, 0, &message));
    CHECK(message.is_error && (!code || strcmp(message.code, code) == 0));
    gpuas_messages_free(*messages);
}

static void *assemble_repeatedly(void *assembler)
{
    for (int i = 0; i < 20; i++) {
        gpuas_object *object;
        gpuas_messages *messages;
        gpuas_buffer *buffer;
        OK(assemble(assembler, "v_add_f32 v0, v[FIRST], v2\n.include \"end.inc\"", &object, &messages));
        CHECK(messages == NULL);
        OK(gpuas_object_write(object, &buffer, NULL));
        gpuas_object_free(object);
        CHECK(gpuas_buffer_size(buffer) == 8 && memcmp(gpuas_buffer_data(buffer), add_and_end, 8) == 0);
        gpuas_buffer_free(buffer);
    }
    return NULL;
}

static void test_threads(void)
{
    gpuas_assembler *assembler = new_assembler();
    OK(gpuas_assembler_set(assembler, "format", "bin", NULL));
    OK(gpuas_assembler_set(assembler, "define", "FIRST=1", NULL));
    const char *bad[] = {"", "=1", "A B=1", "1A", "FIRST=", "FIRST=1+", "FIRST=UNKNOWN"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        CHECK(gpuas_assembler_set(assembler, "define", bad[i], NULL) == GPUAS_FAILED);
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], NULL, assemble_repeatedly, assembler) == 0);
    for (int i = 0; i < 4; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    gpuas_assembler_free(assembler);
}

/* Appends `count` copies of a text. */
static char *repeat(char *end, const char *text, int count)
{
    for (int i = 0; i < count; i++)
        end += sprintf(end, "%s", text);
    return end;
}

/* Goes to the limits of nesting: of brackets, of operators, of symbols, and of metadata. */
static void *assemble_deepest(void *assembler)
{
    static char source[1 << 16];
    char *end = repeat(source, "s_mov_b32 s0, ", 1);
    end = repeat(repeat(repeat(end, "(", 60), "a0", 1), ")", 60);
    end = repeat(repeat(repeat(end, "\ns_mov_b32 s0, a0", 1), "+a0", 290), "\n", 1);
    for (int i = 0; i < 2000; i++)
        end += sprintf(end, "a%d = a%d + 1\n", i, i + 1);
    end = repeat(end, "a2000 = 0\n", 1);
    gpuas_object *object;
    assemble(assembler, source, &object, NULL);
    gpuas_object_free(object);

    end = repeat(source, ".amdgcn_target \"amdgcn-amd-amdhsa--gfx600\"\n.amdgpu_metadata\nkey: ", 1);
    repeat(repeat(repeat(end, "[", 250), "]", 250), "\n.end_amdgpu_metadata\n", 1);
    gpuas_messages *messages;
    expect_failure(assemble(assembler, source, &object, &messages), &messages, NULL);
    return NULL;
}

static void with_least_stack(void *(*test)(void *assembler))
{
    gpuas_assembler *assembler = new_assembler();
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(pthread_attr_init(&attributes) == 0 && pthread_attr_setstacksize(&attributes, GPUAS_STACK_BYTES) == 0);
    CHECK(pthread_create(&thread, &attributes, test, assembler) == 0 && pthread_join(thread, NULL) == 0);
    pthread_attr_destroy(&attributes);
    gpuas_assembler_free(assembler);
}

static bool resolve(void *user, const char *name, uint64_t *value)
{
    *value = 0x11223344;
    return strcmp(name, user) == 0;
}

static void test_object(void)
{
    gpuas_assembler *assembler = new_assembler();
    gpuas_object *object;
    OK(assemble(assembler,
                ".kernel k\n.param n, u32\n.param p, ptr\n.workgroup_size 64\n"
                "s_mov_b32 s0, outside@abs32@lo\ns_endpgm\n.endkernel",
                &object, NULL));
    gpuas_assembler_free(assembler);

    gpuas_kernel kernel;
    gpuas_parameter parameter;
    uint64_t value;
    OK(gpuas_object_kernel(object, 0, &kernel));
    CHECK(strcmp(kernel.name, "k") == 0 && kernel.offset == 0 && kernel.size == 12);
    MISSING(gpuas_object_kernel(object, 1, &kernel));
    OK(gpuas_object_parameter(object, 0, 1, &parameter));
    CHECK(strcmp(parameter.name, "p") == 0 && parameter.offset == 8 && parameter.size == 8);
    MISSING(gpuas_object_parameter(object, 0, 2, &parameter));
    OK(gpuas_object_fact(object, 0, "workgroup_size_x", &value));
    CHECK(value == 64);
    MISSING(gpuas_object_fact(object, 0, "colour", &value));

    gpuas_section section, text;
    OK(gpuas_object_section(object, kernel.section, &section));
    OK(gpuas_object_find_section(object, ".text", &text));
    CHECK(strcmp(section.name, ".text") == 0 && section.data == text.data && section.size == 12);
    CHECK(section.is_code && section.is_loaded && !section.is_writable);
    MISSING(gpuas_object_section(object, GPUAS_NONE, &section));
    MISSING(gpuas_object_find_section(object, ".none", &section));

    gpuas_relocation relocation;
    gpuas_symbol symbol;
    OK(gpuas_object_relocation(object, kernel.section, 0, &relocation));
    CHECK(relocation.offset == 4 && relocation.type == 1 && !relocation.has_addend);
    MISSING(gpuas_object_relocation(object, kernel.section, 1, &relocation));
    OK(gpuas_object_symbol(object, relocation.symbol, &symbol));
    CHECK(strcmp(symbol.name, "outside") == 0 && !symbol.is_defined && symbol.section == GPUAS_NONE);
    OK(gpuas_object_find_symbol(object, "k", &symbol));
    CHECK(symbol.is_defined && symbol.is_global && symbol.section == kernel.section);

    gpuas_image *image;
    gpuas_messages *messages;
    expect_failure(gpuas_object_relocate(object, 0x1000, NULL, NULL, &image, &messages), &messages, NULL);
    expect_failure(gpuas_object_relocate(object, 0x1000, resolve, "other", &image, &messages), &messages, NULL);
    CHECK(image == NULL);
    OK(gpuas_object_relocate(object, 0x1000, resolve, "outside", &image, NULL));
    gpuas_object_free(object);
    static const uint32_t relocated[] = {0xbe8003ff, 0x11223344, 0xbf810000};
    CHECK(gpuas_image_size(image) == 12 && memcmp(gpuas_image_data(image), relocated, 12) == 0);
    CHECK(gpuas_image_shared_bytes(image) == 0);
    OK(gpuas_image_address(image, "k", &value));
    CHECK(value == 0x1000);
    MISSING(gpuas_image_address(image, "outside", &value));
    gpuas_image_free(image);
}

static void test_errors(void)
{
    gpuas_assembler *assembler;
    gpuas_object *object;
    gpuas_messages *messages;
    gpuas_message message;
    expect_failure(gpuas_assembler_new(&(gpuas_target){.cpu = "z80"}, &assembler, &messages), &messages, "E1000");
    CHECK(assembler == NULL);

    assembler = new_assembler();
    expect_failure(gpuas_assembler_set(assembler, "format", "exe", &messages), &messages, "E1000");
    expect_failure(gpuas_assembler_set(assembler, "base", "-1", &messages), &messages, "E1000");
    expect_failure(gpuas_assembler_set(assembler, "speed", "11", &messages), &messages, "E1000");
    expect_failure(assemble(assembler, ".include \"other.inc\"", &object, &messages), &messages, NULL);
    expect_failure(gpuas_assemble(assembler, "k.s", "\xff\0\1", 3, NULL, NULL, &object, &messages), &messages, NULL);

    CHECK(assemble(assembler, "s_nop 0\n  v_ad_f32 v0, v1, v2", &object, &messages) == GPUAS_FAILED && object == NULL);
    OK(gpuas_messages_get(messages, 0, &message));
    CHECK(strcmp(message.code, "E0101") == 0 && strcmp(message.file, "k.s") == 0 && strstr(message.text, "v_ad_f32"));
    CHECK(message.line == 2 && message.column == 3 && message.end_column == 11);
    CHECK(strstr(gpuas_messages_text(messages), "v_add_f32") != NULL);
    MISSING(gpuas_messages_get(messages, 1, &message));
    gpuas_messages_free(messages);

    OK(assemble(assembler, ".warning \"look\"", &object, &messages));
    OK(gpuas_messages_get(messages, 0, &message));
    CHECK(!message.is_error);
    gpuas_messages_free(messages);
    gpuas_object_free(object);
    OK(gpuas_assembler_set(assembler, "warnings", "error", NULL));
    CHECK(assemble(assembler, ".warning \"look\"", &object, NULL) == GPUAS_FAILED);
    gpuas_assembler_free(assembler);
}

static void test_disassembler(void)
{
    static const uint32_t code[] = {0x06000501, 0xbf82fffe, 0xffffffff};
    gpuas_disassembler *disassembler;
    gpuas_messages *messages;
    gpuas_instruction instruction;
    gpuas_buffer *text;
    expect_failure(gpuas_disassembler_new(&(gpuas_target){0}, &disassembler, &messages), &messages, "E1000");
    OK(gpuas_disassembler_new(&gfx600, &disassembler, NULL));

    OK(gpuas_decode(disassembler, code, sizeof code, 0, &instruction));
    CHECK(instruction.size == 4 && !instruction.is_branch && strcmp(instruction.text, "v_add_f32_e32 v0, v1, v2") == 0);
    OK(gpuas_decode(disassembler, code, sizeof code, 4, &instruction));
    CHECK(instruction.is_branch && instruction.branch_target == 0);
    OK(gpuas_decode(disassembler, code, sizeof code, 8, &instruction));
    CHECK(!instruction.is_known && instruction.size == 4 && instruction.text[0] == '\0');
    OK(gpuas_decode(disassembler, code, 3, 0, &instruction));
    CHECK(!instruction.is_known && instruction.size == 3);
    MISSING(gpuas_decode(disassembler, code, sizeof code, sizeof code, &instruction));
    MISSING(gpuas_decode(disassembler, code, sizeof code, SIZE_MAX, &instruction));

    OK(gpuas_disassemble(disassembler, add_and_end, 8, true, &text));
    CHECK(strcmp((const char *)gpuas_buffer_data(text), "v_add_f32_e32 v0, v1, v2\ns_endpgm\n") == 0);
    gpuas_buffer_free(text);
    REFUSED(gpuas_disassemble(disassembler, NULL, 8, true, &text));
    REFUSED(gpuas_decode(disassembler, NULL, 8, 0, &instruction));
    REFUSED(gpuas_decode(disassembler, code, 8, 0, NULL));
    gpuas_disassembler_free(disassembler);
}

static void test_builder(void)
{
    gpuas_assembler *assembler = new_assembler();
    gpuas_builder *builder;
    gpuas_form *add, *branch, *move;
    gpuas_messages *messages;
    gpuas_message message;
    gpuas_register v, s;
    gpuas_value top, outside;
    expect_failure(gpuas_form_new(assembler, "v_ad_f32 ?, ?, ?", &add, &messages), &messages, "E0101");
    expect_failure(gpuas_assembler_register(assembler, "w0", &v, &messages), &messages, "E1000");
    OK(gpuas_form_new(assembler, "v_add_f32 ?, ?, ?", &add, NULL));
    OK(gpuas_form_new(assembler, "s_branch ?", &branch, NULL));
    OK(gpuas_form_new(assembler, "s_mov_b32 ?, ?", &move, NULL));
    OK(gpuas_assembler_register(assembler, "v0", &v, NULL));
    OK(gpuas_assembler_register(assembler, "s0", &s, NULL));
    OK(gpuas_builder_new(assembler, "shader", &builder, NULL));
    gpuas_assembler_free(assembler);

    OK(gpuas_builder_label(builder, &top));
    OK(gpuas_builder_define(builder, top, NULL));
    gpuas_value operands[] = {gpuas_registers(v, 0, 1), gpuas_registers(s, 1, 1), gpuas_registers(s, 2, 1)};
    CHECK(gpuas_builder_emit(builder, add, operands, 3, &messages) == GPUAS_FAILED);
    OK(gpuas_messages_get(messages, 0, &message));
    CHECK(strcmp(message.file, "shader") == 0 && message.line == 2 && message.column == 19);
    gpuas_messages_free(messages);
    operands[1].as.reg.kind = 200;
    expect_failure(gpuas_builder_emit(builder, add, operands, 3, &messages), &messages, "E0102");
    REFUSED(gpuas_builder_emit(builder, add, NULL, 3, NULL));
    REFUSED(gpuas_builder_emit(builder, NULL, operands, 3, NULL));
    REFUSED(gpuas_builder_emit(builder, branch, &(gpuas_value){0}, 1, NULL));
    REFUSED(gpuas_builder_define(builder, gpuas_int(0), NULL));
    expect_failure(gpuas_builder_end_kernel(builder, &messages), &messages, "E0340");

    operands[1] = gpuas_registers(v, 1, 1), operands[2] = gpuas_registers(v, 2, 1);
    OK(gpuas_builder_emit(builder, add, operands, 3, NULL));
    gpuas_form_free(add);
    OK(gpuas_builder_emit(builder, branch, &top, 1, NULL));
    OK(gpuas_builder_symbol(builder, "outside", "@abs32@lo", 0, &outside, NULL));
    OK(gpuas_builder_emit(builder, move, (gpuas_value[]){gpuas_registers(s, 0, 1), outside}, 2, NULL));
    OK(gpuas_builder_directive(builder, ".section", &(gpuas_value){GPUAS_WORD, {.text = ".rodata"}}, 1, NULL));
    OK(gpuas_builder_directive(builder, ".ascii", &(gpuas_value){GPUAS_STRING, {.text = "a"}}, 1, NULL));
    OK(gpuas_builder_bytes(builder, "b", 1, NULL));
    OK(gpuas_builder_data(builder, gpuas_float(1), 2, NULL));

    gpuas_object *object, *second;
    gpuas_section section;
    gpuas_relocation relocation;
    static const uint32_t code[] = {0x06000501, 0xbf82fffe, 0xbe8003ff, 0};
    OK(gpuas_builder_finish(builder, &object, NULL));
    REFUSED(gpuas_builder_finish(builder, &second, NULL));
    REFUSED(gpuas_builder_emit(builder, branch, &top, 1, NULL));
    OK(gpuas_object_find_section(object, ".text", &section));
    CHECK(section.size == sizeof code && memcmp(section.data, code, sizeof code) == 0);
    OK(gpuas_object_relocation(object, 0, 0, &relocation));
    CHECK(relocation.offset == 12);
    OK(gpuas_object_find_section(object, ".rodata", &section));
    CHECK(section.size == 4 && memcmp(section.data, "ab\x00\x3c", 4) == 0);
    gpuas_object_free(object);
    gpuas_builder_free(builder);
    gpuas_form_free(branch);
    gpuas_form_free(move);
}

static void count_edges(void *user, size_t start, size_t end, const size_t *successors, size_t count)
{
    CHECK(start < end && (count == 0 || successors[0] == 0 || successors[0] == 8));
    *(size_t *)user += count;
}

static void test_inspection(void)
{
    /* s_add_u32 s0, s1, 7; s_cbranch_scc1 back to it; s_endpgm; no instruction */
    uint32_t code[] = {0x80008701, 0xbf85fffe, 0xbf810000, 0xffffffff};
    gpuas_disassembler *disassembler;
    gpuas_details *details;
    gpuas_buffer *name;
    gpuas_messages *messages;
    OK(gpuas_disassembler_new(&gfx600, &disassembler, NULL));

    OK(gpuas_inspect(disassembler, code, sizeof code, 0, &details));
    CHECK(strcmp(details->mnemonic, "s_add_u32") == 0 && details->flow == GPUAS_NEXT && details->size == 4);
    CHECK(strcmp(gpuas_form_text(details->form), "s_add_u32 ?, ?, ?") == 0 && details->operand_count == 3);
    CHECK(details->operands[2].kind == GPUAS_INT && details->operands[2].as.integer == 7);
    CHECK(details->read_count == 1 && details->reads[0].index == 1 && details->write_count == 2);
    OK(gpuas_register_name(disassembler, details->writes[1], &name));
    CHECK(strcmp((const char *)gpuas_buffer_data(name), "src_scc") == 0);
    gpuas_buffer_free(name);
    MISSING(gpuas_register_name(disassembler, (gpuas_register){200, 1, 0}, &name));
    gpuas_value changed[] = {details->operands[0], details->operands[1], gpuas_int(1000)};
    expect_failure(gpuas_form_encode(details->form, changed, 3, code, sizeof code, 0, &messages), &messages, NULL);
    changed[2] = gpuas_int(8);
    OK(gpuas_form_encode(details->form, changed, 3, code, sizeof code, 0, NULL));
    CHECK(code[0] == 0x80008801);
    gpuas_details_free(details);

    OK(gpuas_inspect(disassembler, code, sizeof code, 4, &details));
    CHECK(details->flow == GPUAS_BRANCH && details->is_conditional && details->has_target && details->target == 0);
    gpuas_details_free(details);
    OK(gpuas_inspect(disassembler, code, sizeof code, 8, &details));
    CHECK(details->flow == GPUAS_END);
    gpuas_details_free(details);
    OK(gpuas_inspect(disassembler, code, sizeof code, 12, &details));
    CHECK(details->form == NULL && details->mnemonic[0] == '\0' && details->operand_count == 0);
    gpuas_details_free(details);
    MISSING(gpuas_inspect(disassembler, code, sizeof code, sizeof code, &details));

    size_t edges = 0;
    OK(gpuas_blocks(disassembler, code, sizeof code, count_edges, &edges));
    CHECK(edges == 2);
    REFUSED(gpuas_blocks(disassembler, code, sizeof code, NULL, NULL));
    gpuas_disassembler_free(disassembler);
}

/* On a thread with the least stack. */
static void *open_and_run(void *assembler)
{
    gpuas_object *written, *object;
    gpuas_buffer *file, *text;
    gpuas_messages *messages;
    gpuas_kernel kernel;
    gpuas_disassembler *disassembler;
    OK(gpuas_assembler_set(assembler, "lines", "true", NULL));
    OK(assemble(assembler,
                ".amdgcn_target \"amdgcn-amd-amdhsa--gfx600\"\n.hazards auto\n.kernel fill\n.param out, ptr\n"
                ".param value, u32\ns_load_dwordx2 s[4:5], s[0:1], 0\ns_load_dword s3, s[0:1], 2\ns_mov_b32 s6, -1\n"
                "s_mov_b32 s7, 0x27fac\nv_mov_b32 v1, s3\nv_lshlrev_b32 v0, 2, v0\n"
                "buffer_store_dword v1, v0, s[4:7], 0 offen\ns_endpgm\n.endkernel",
                &written, NULL));
    OK(gpuas_object_write(written, &file, NULL));
    expect_failure(gpuas_object_open(NULL, gpuas_buffer_data(file), 40, &object, &messages), &messages, "E1006");
    OK(gpuas_object_open(NULL, gpuas_buffer_data(file), gpuas_buffer_size(file), &object, NULL));
    gpuas_buffer_free(file);
    OK(gpuas_object_kernel(object, 0, &kernel));
    CHECK(strcmp(kernel.name, "fill") == 0);
    OK(gpuas_object_disassembler(object, &disassembler, NULL));
    gpuas_disassembler_free(disassembler);
    OK(gpuas_object_listing(object, &text, NULL));
    CHECK(strstr((const char *)gpuas_buffer_data(text), "s_waitcnt lgkmcnt(0)") != NULL);
    gpuas_buffer_free(text);
    OK(gpuas_object_report(object, "json", &text, NULL));
    CHECK(strstr((const char *)gpuas_buffer_data(text), "\"occupancy\": 10") != NULL);
    gpuas_buffer_free(text);
    expect_failure(gpuas_object_report(object, "xml", &text, &messages), &messages, "E1000");

    uint32_t out[4] = {0}, value = 7;
    gpuas_argument arguments[] = {{out, sizeof out, true}, {&value, sizeof value, false}};
    gpuas_launch launch = {.threadgroup = {5}, .arguments = arguments, .argument_count = 2};
    CHECK(gpuas_object_run(written, &launch, &messages) == GPUAS_FAILED && out[0] == 0);
    CHECK(strstr(gpuas_messages_text(messages), "k.s:12") != NULL);
    gpuas_messages_free(messages);
    launch.threadgroup[0] = 3;
    OK(gpuas_object_run(object, &launch, NULL));
    CHECK(out[0] == 7 && out[2] == 7 && out[3] == 0);
    arguments[1] = (gpuas_argument){out + 1, 8, true};
    expect_failure(gpuas_object_run(object, &launch, &messages), &messages, "E1000");
    REFUSED(gpuas_object_run(object, NULL, NULL));
    gpuas_object_free(object);
    gpuas_object_free(written);
    return NULL;
}

static void test_null_arguments(void)
{
    gpuas_assembler *assembler = new_assembler(), *other;
    gpuas_disassembler *disassembler;
    gpuas_object *object;
    gpuas_buffer *buffer;
    gpuas_image *image;
    uint64_t value;
    REFUSED(gpuas_assembler_new(NULL, &other, NULL));
    REFUSED(gpuas_assembler_new(&gfx600, NULL, NULL));
    REFUSED(gpuas_assembler_new(&(gpuas_target){.cpu = "\xff"}, &other, NULL));
    REFUSED(gpuas_assembler_set(NULL, "format", "bin", NULL));
    REFUSED(gpuas_assembler_set(assembler, NULL, "bin", NULL));
    REFUSED(gpuas_assembler_set(assembler, "format", NULL, NULL));
    REFUSED(gpuas_assemble(NULL, "k.s", "", 0, NULL, NULL, &object, NULL));
    REFUSED(gpuas_assemble(assembler, NULL, "", 0, NULL, NULL, &object, NULL));
    REFUSED(gpuas_assemble(assembler, "k.s", NULL, 1, NULL, NULL, &object, NULL));
    REFUSED(gpuas_assemble(assembler, "k.s", "", 0, NULL, NULL, NULL, NULL));
    REFUSED(gpuas_messages_get(NULL, 0, &(gpuas_message){0}));
    REFUSED(gpuas_object_section(NULL, 0, &(gpuas_section){0}));
    REFUSED(gpuas_object_find_section(NULL, "", &(gpuas_section){0}));
    REFUSED(gpuas_object_symbol(NULL, 0, &(gpuas_symbol){0}));
    REFUSED(gpuas_object_find_symbol(NULL, "", &(gpuas_symbol){0}));
    REFUSED(gpuas_object_relocation(NULL, 0, 0, &(gpuas_relocation){0}));
    REFUSED(gpuas_object_kernel(NULL, 0, &(gpuas_kernel){0}));
    REFUSED(gpuas_object_parameter(NULL, 0, 0, &(gpuas_parameter){0}));
    REFUSED(gpuas_object_fact(NULL, 0, "", &value));
    REFUSED(gpuas_object_write(NULL, &buffer, NULL));
    REFUSED(gpuas_object_relocate(NULL, 0, NULL, NULL, &image, NULL));
    REFUSED(gpuas_image_address(NULL, "", &value));
    REFUSED(gpuas_disassembler_new(NULL, &disassembler, NULL));
    REFUSED(gpuas_decode(NULL, "", 0, 0, &(gpuas_instruction){0}));
    REFUSED(gpuas_disassemble(NULL, "", 0, false, &buffer));
    CHECK(other == NULL && object == NULL && buffer == NULL && image == NULL && disassembler == NULL);
    CHECK(gpuas_buffer_data(NULL) == NULL && gpuas_buffer_size(NULL) == 0 && *gpuas_messages_text(NULL) == '\0');
    CHECK(gpuas_image_data(NULL) == NULL && gpuas_image_size(NULL) == 0 && gpuas_image_shared_bytes(NULL) == 0);

    OK(assemble(assembler, "", &object, NULL));
    REFUSED(gpuas_object_section(object, 0, NULL));
    REFUSED(gpuas_object_find_section(object, NULL, &(gpuas_section){0}));
    REFUSED(gpuas_object_write(object, NULL, NULL));
    gpuas_object_free(object);
    gpuas_assembler_free(assembler);

    gpuas_assembler_free(NULL);
    gpuas_buffer_free(NULL);
    gpuas_builder_free(NULL);
    gpuas_details_free(NULL);
    gpuas_form_free(NULL);
    gpuas_disassembler_free(NULL);
    gpuas_image_free(NULL);
    gpuas_messages_free(NULL);
    gpuas_object_free(NULL);
}

int main(void)
{
    printf("gpuas %s\n", gpuas_version());
    test_threads();
    with_least_stack(assemble_deepest);
    with_least_stack(open_and_run);
    test_builder();
    test_inspection();
    test_object();
    test_errors();
    test_disassembler();
    test_null_arguments();
    return 0;
}
