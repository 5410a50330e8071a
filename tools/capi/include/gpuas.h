/* gpuas: an assembler, disassembler and emulator for GPU machine code. MIT licence.
 *
 * Ownership. A function with a `T **out` parameter stores there either NULL, or a new value that the
 * caller releases with gpuas_T_free. Every other pointer that comes from the library is borrowed from
 * the value that it was read from, and lives as long as that does. The library keeps no pointer of the
 * caller's after a call returns. Strings are UTF-8 and end with a NUL.
 *
 * Errors. Where there is a `messages` parameter, it receives the errors and warnings, or NULL if there
 * are none. Pass NULL to ignore them. Any other NULL argument gives GPUAS_BAD_ARGUMENT unless its
 * description allows it. The free functions accept NULL.
 *
 * Threads. There is no global state. A value may be used by several threads at once through const
 * pointers. A call with a large input (256 KiB of source, 64 KiB of code, or 32,768 instructions) may
 * start threads, which end before it returns. Callbacks run on the caller's thread, and must return:
 * no longjmp and no exceptions.
 */
#ifndef GPUAS_H
#define GPUAS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum gpuas_status {
    GPUAS_OK = 0,
    GPUAS_FAILED = 1,       /* The messages say why. */
    GPUAS_BAD_ARGUMENT = 2, /* A NULL pointer, or a name that is not UTF-8. */
    GPUAS_NOT_FOUND = 3,    /* An index past the end, or a name that is not there. */
    GPUAS_INTERNAL = 4      /* A bug in the library. */
} gpuas_status;

typedef struct gpuas_assembler gpuas_assembler;
typedef struct gpuas_buffer gpuas_buffer;
typedef struct gpuas_disassembler gpuas_disassembler;
typedef struct gpuas_messages gpuas_messages;
typedef struct gpuas_object gpuas_object;

/* The stack that a call may need on any input, besides that of its callbacks. */
#define GPUAS_STACK_BYTES (256 * 1024)

/* Stands for "no section" or "no symbol" in place of an index. */
#define GPUAS_NONE SIZE_MAX

/* The library's version, such as "0.1.0". */
const char *gpuas_version(void);

/* ---- Buffers ---- */

/* The contents, followed by a NUL that the size does not count. NULL and 0 for a NULL buffer. */
const uint8_t *gpuas_buffer_data(const gpuas_buffer *buffer);
size_t gpuas_buffer_size(const gpuas_buffer *buffer);
void gpuas_buffer_free(gpuas_buffer *buffer);

/* ---- Messages ---- */

typedef struct gpuas_message {
    bool is_error;
    const char *code; /* Stable, such as "E0101". */
    const char *text; /* The main message. */
    const char *file; /* Empty, with line 0, if the message has no source location. */
    size_t line, column, end_column; /* From 1, in characters. */
} gpuas_message;

gpuas_status gpuas_messages_get(const gpuas_messages *messages, size_t index, gpuas_message *message);
/* All messages with their source lines, as the gpuas program prints them. Empty for NULL. */
const char *gpuas_messages_text(const gpuas_messages *messages);
void gpuas_messages_free(gpuas_messages *messages);

/* ---- Assembling ---- */

/* The names that the command line takes. A NULL member is taken from the source's directives. */
typedef struct gpuas_target {
    const char *cpu;    /* "gfx600", "g80", "sm_50", "g13", ... */
    const char *syntax; /* "llvm", "envy", "cudasm", "sass", "applegpu" */
    const char *stage;  /* Tesla: "vp", "gp", "fp", "cp" */
    const char *triple; /* AMD: "amdgcn-amd-amdhsa", "amdgcn-mesa-mesa3d", ... */
} gpuas_target;

gpuas_status gpuas_assembler_new(const gpuas_target *target, gpuas_assembler **out, gpuas_messages **messages);
void gpuas_assembler_free(gpuas_assembler *assembler);

/* Changes a setting. After a failure the assembler is unchanged.
 *
 *   "format"       what gpuas_object_write gives: "elf" (the default), "bin", "c", "shared", ...
 *   "section"      the section that "bin" gives
 *   "define"       "NAME=VALUE", or "NAME" for 1; the value is an expression, and may use earlier defines
 *   "warnings"     what follows -W: "all", "error", "no-hazards", ...
 *   "base"         the address at which the code will be loaded, in decimal or after 0x
 *   "relocatable"  "true" for an object to link, "false" for the target's default
 *   "debug-info"   adds DWARF line tables; the value is the directory that source names are relative to
 *   "lines"        "true" keeps the source, so that the report and the emulator's messages name its lines
 */
gpuas_status gpuas_assembler_set(gpuas_assembler *assembler, const char *setting, const char *value,
                                 gpuas_messages **messages);

/* Finds the file `name` for .include or .incbin in the file `from`, or returns false. The library copies
 * the contents before it calls again or returns. */
typedef bool (*gpuas_include_fn)(void *user, const char *name, const char *from, const void **contents, size_t *size);

/* `name` is what messages call the source. `include` and `user` may be NULL. */
gpuas_status gpuas_assemble(const gpuas_assembler *assembler, const char *name, const void *source, size_t size,
                            gpuas_include_fn include, void *user, gpuas_object **out, gpuas_messages **messages);

/* ---- Objects ----
 * The functions that take an index count from 0 and give GPUAS_NOT_FOUND past the end. */

typedef struct gpuas_section {
    const char *name;
    const uint8_t *data; /* Before relocation. NULL if the section is empty or only reserves memory. */
    uint64_t size, align;
    bool is_code, is_loaded, is_writable;
} gpuas_section;

typedef struct gpuas_symbol {
    const char *name;
    size_t section; /* Or GPUAS_NONE. */
    uint64_t value, size;
    bool is_global, is_defined;
} gpuas_symbol;

typedef struct gpuas_relocation {
    uint64_t offset;
    uint32_t type; /* As in ELF. */
    size_t symbol; /* Or GPUAS_NONE. */
    int64_t addend;
    bool has_addend; /* If false, the addend is in the section's data. */
} gpuas_relocation;

typedef struct gpuas_kernel {
    const char *name;
    size_t section;
    uint64_t offset, size;
} gpuas_kernel;

typedef struct gpuas_parameter {
    const char *name;
    uint64_t offset, size;
} gpuas_parameter;

gpuas_status gpuas_object_section(const gpuas_object *object, size_t index, gpuas_section *section);
gpuas_status gpuas_object_find_section(const gpuas_object *object, const char *name, gpuas_section *section);
gpuas_status gpuas_object_symbol(const gpuas_object *object, size_t index, gpuas_symbol *symbol);
gpuas_status gpuas_object_find_symbol(const gpuas_object *object, const char *name, gpuas_symbol *symbol);
gpuas_status gpuas_object_relocation(const gpuas_object *object, size_t section, size_t index,
                                     gpuas_relocation *relocation);
gpuas_status gpuas_object_kernel(const gpuas_object *object, size_t index, gpuas_kernel *kernel);
gpuas_status gpuas_object_parameter(const gpuas_object *object, size_t kernel, size_t index,
                                    gpuas_parameter *parameter);
/* A number that launching the kernel needs, such as "vgprs", "registers" or "shared_bytes". */
gpuas_status gpuas_object_fact(const gpuas_object *object, size_t kernel, const char *name, uint64_t *value);

/* Reads an AMD object or .hsaco, a cubin, or an object of gpuas's. The file names its own target; `target` may be
 * NULL, or choose the syntax. */
gpuas_status gpuas_object_open(const gpuas_target *target, const void *file, size_t size, gpuas_object **out,
                               gpuas_messages **messages);
/* A source that assembles to the same object. */
gpuas_status gpuas_object_listing(const gpuas_object *object, gpuas_buffer **out, gpuas_messages **messages);
/* Each kernel's registers, occupancy and loops, as `gpuas --report` gives them: "text", "json" or "html". */
gpuas_status gpuas_object_report(const gpuas_object *object, const char *style, gpuas_buffer **out,
                                 gpuas_messages **messages);

/* The file that the gpuas program would write. For an opened object, this is the original file. */
gpuas_status gpuas_object_write(const gpuas_object *object, gpuas_buffer **out, gpuas_messages **messages);
void gpuas_object_free(gpuas_object *object);

/* ---- Forms and values ---- */

typedef struct gpuas_form gpuas_form;

/* A register or a range of registers. `kind` identifies the register file, and may change between versions. */
typedef struct gpuas_register {
    uint8_t kind, count;
    uint16_t index;
} gpuas_register;

typedef enum gpuas_value_kind {
    GPUAS_REGISTER = 1,
    GPUAS_INT = 2,       /* If the instruction takes a float, this is the float's bit pattern. */
    GPUAS_FLOAT = 3,     /* Rounded to the width that the instruction takes. */
    GPUAS_REFERENCE = 4, /* A label or a symbol, valid only for the builder that created it. */
    GPUAS_TARGET = 5,    /* Where a decoded instruction branches to, as an offset in its code. */
    GPUAS_WORD = 6,      /* For a directive: a name or another word. */
    GPUAS_STRING = 7     /* For a directive. */
} gpuas_value_kind;

typedef struct gpuas_value {
    gpuas_value_kind kind;
    union {
        gpuas_register reg;
        int64_t integer;
        double real;
        uint64_t reference, target;
        const char *text;
    } as;
} gpuas_value;

static inline gpuas_value gpuas_int(int64_t integer)
{
    gpuas_value value;
    value.kind = GPUAS_INT;
    value.as.integer = integer;
    return value;
}

static inline gpuas_value gpuas_float(double real)
{
    gpuas_value value;
    value.kind = GPUAS_FLOAT;
    value.as.real = real;
    return value;
}

/* The range of `count` registers from `index`, in the register file of `reg`. */
static inline gpuas_value gpuas_registers(gpuas_register reg, uint16_t index, uint8_t count)
{
    gpuas_value value;
    value.kind = GPUAS_REGISTER;
    value.as.reg = reg;
    value.as.reg.index = index;
    value.as.reg.count = count;
    return value;
}

/* Looks up a register whose name is a single word, such as "v0", "vcc" or "P0". The target needs a cpu. */
gpuas_status gpuas_assembler_register(const gpuas_assembler *assembler, const char *name, gpuas_register *reg,
                                      gpuas_messages **messages);

/* Looks up an instruction in the target's syntax, with `?` for each operand that is given later:
 * "v_add_f32 ?, ?, ?", or "@!? LDG.E ?, [?+?]". One form serves any number of builders and threads. */
gpuas_status gpuas_form_new(const gpuas_assembler *assembler, const char *text, gpuas_form **out,
                            gpuas_messages **messages);
/* The form's text. Empty for NULL. */
const char *gpuas_form_text(const gpuas_form *form);
/* Overwrites the instruction at `offset`, which must have the same length. After a failure the code is unchanged.
 * Waits and a kernel's register counts are not updated. `operands` may be NULL if `count` is 0. */
gpuas_status gpuas_form_encode(const gpuas_form *form, const gpuas_value *operands, size_t count, void *code,
                               size_t size, size_t offset, gpuas_messages **messages);
void gpuas_form_free(gpuas_form *form);

/* ---- Building ----
 * A failed call changes nothing, and the builder stays usable. Messages point into a transcript with a line for
 * each instruction, label and directive that was accepted. */

typedef struct gpuas_builder gpuas_builder;

/* The target needs a cpu. `name` is what messages call the transcript. */
gpuas_status gpuas_builder_new(const gpuas_assembler *assembler, const char *name, gpuas_builder **out,
                               gpuas_messages **messages);
/* Adds an instruction, with a value for each `?` of its form. `operands` may be NULL if `count` is 0. */
gpuas_status gpuas_builder_emit(gpuas_builder *builder, const gpuas_form *form, const gpuas_value *operands,
                                size_t count, gpuas_messages **messages);

/* Creates an anonymous label, which may be used before it is defined. */
gpuas_status gpuas_builder_label(gpuas_builder *builder, gpuas_value *label);
/* Refers to a local or external symbol. `specifier` is NULL or a relocation specifier, like "@rel32@lo" or "32@hi". */
gpuas_status gpuas_builder_symbol(gpuas_builder *builder, const char *name, const char *specifier, int64_t addend,
                                  gpuas_value *symbol, gpuas_messages **messages);
/* Defines a label at the current position. A symbol is accepted too if it has no specifier and no addend. */
gpuas_status gpuas_builder_define(gpuas_builder *builder, gpuas_value label, gpuas_messages **messages);

/* These act as .kernel, .param and .endkernel. `type` is a name like "u32", "f32" or "ptr", and `value` receives the
 * parameter's offset, or on G13 its register. */
gpuas_status gpuas_builder_begin_kernel(gpuas_builder *builder, const char *name, gpuas_messages **messages);
gpuas_status gpuas_builder_parameter(gpuas_builder *builder, const char *name, const char *type, gpuas_value *value,
                                     gpuas_messages **messages);
gpuas_status gpuas_builder_end_kernel(gpuas_builder *builder, gpuas_messages **messages);
/* Turns automatic mode on or off. When on, gpuas writes the waits and control codes; when off, it only checks them. */
gpuas_status gpuas_builder_automatic(gpuas_builder *builder, bool is_on, gpuas_messages **messages);

gpuas_status gpuas_builder_bytes(gpuas_builder *builder, const void *bytes, size_t size, gpuas_messages **messages);
/* Adds a number or an address as data of 1, 2, 4 or 8 bytes. */
gpuas_status gpuas_builder_data(gpuas_builder *builder, gpuas_value value, size_t size, gpuas_messages **messages);
/* Adds a single-line directive, such as ".section" or ".workgroup_size". A symbol is given by its name, as a word. */
gpuas_status gpuas_builder_directive(gpuas_builder *builder, const char *name, const gpuas_value *arguments,
                                     size_t count, gpuas_messages **messages);

/* Lays out the code and checks it. Whatever the outcome, the builder can then only be freed. */
gpuas_status gpuas_builder_finish(gpuas_builder *builder, gpuas_object **out, gpuas_messages **messages);
void gpuas_builder_free(gpuas_builder *builder);

/* ---- Running ---- */

typedef struct gpuas_argument {
    void *data;
    size_t size;
    bool is_buffer; /* The kernel gets the address of a copy, which is copied back after a run with no fault. */
} gpuas_argument;

/* A member that is 0 or NULL takes its default. Buffers must not overlap. */
typedef struct gpuas_launch {
    const char *kernel; /* Defaults to the object's only kernel. */
    uint32_t grid[3];   /* Counted in threads. Defaults to one threadgroup. */
    uint32_t threadgroup[3];
    uint32_t shared_bytes; /* Added to what the kernel declares. */
    uint64_t step_limit;   /* The most instructions that one SIMD group may run. */
    bool skips_checks;     /* Skips the checks for data races, uninitialised values and missing waits. */
    const gpuas_argument *arguments;
    size_t argument_count;
} gpuas_launch;

/* Runs a compute kernel in the emulator, on a thread for each processor. */
gpuas_status gpuas_object_run(const gpuas_object *object, const gpuas_launch *launch, gpuas_messages **messages);

/* ---- Images ---- */

typedef struct gpuas_image gpuas_image;

/* Gives the value of a symbol that the object does not define, or returns false. */
typedef bool (*gpuas_resolve_fn)(void *user, const char *name, uint64_t *value);

/* Lays out the loaded sections from `address`, code first, and applies the relocations. `resolve` and
 * `user` may be NULL. The image does not borrow from the object. */
gpuas_status gpuas_object_relocate(const gpuas_object *object, uint64_t address, gpuas_resolve_fn resolve, void *user,
                                   gpuas_image **out, gpuas_messages **messages);
/* The bytes to copy to GPU memory. NULL and 0 for a NULL image. */
const uint8_t *gpuas_image_data(const gpuas_image *image);
size_t gpuas_image_size(const gpuas_image *image);
/* The bytes of local data share that an AMD object's LDS symbols take. */
uint64_t gpuas_image_shared_bytes(const gpuas_image *image);
gpuas_status gpuas_image_address(const gpuas_image *image, const char *symbol, uint64_t *address);
void gpuas_image_free(gpuas_image *image);

/* ---- Disassembling ---- */

/* The target needs a cpu. */
gpuas_status gpuas_disassembler_new(const gpuas_target *target, gpuas_disassembler **out, gpuas_messages **messages);
/* Creates a disassembler for an object's code sections. */
gpuas_status gpuas_object_disassembler(const gpuas_object *object, gpuas_disassembler **out, gpuas_messages **messages);
void gpuas_disassembler_free(gpuas_disassembler *disassembler);

typedef struct gpuas_instruction {
    size_t size; /* Never 0: the next instruction is at offset + size. */
    bool is_known; /* If false, the bytes do not decode and the text is empty. */
    bool is_branch;
    uint64_t branch_target; /* An offset in the code. */
    char text[512];
} gpuas_instruction;

/* Decodes the instruction at `offset`, or gives GPUAS_NOT_FOUND at the end. `code` is the start of the
 * program, since Maxwell's control words and the targets of branches are counted from there. */
gpuas_status gpuas_decode(const gpuas_disassembler *disassembler, const void *code, size_t size, size_t offset,
                          gpuas_instruction *instruction);

typedef enum gpuas_flow {
    GPUAS_NEXT = 0,   /* Also for an instruction that only pushes its target on the hardware stack. */
    GPUAS_BRANCH = 1, /* If there is no target, the address is in a register or on that stack. */
    GPUAS_CALL = 2,
    GPUAS_RETURN = 3,
    GPUAS_END = 4
} gpuas_flow;

/* Only the library allocates this struct, so a later version may add members. */
typedef struct gpuas_details {
    size_t size;          /* As in gpuas_instruction. */
    const char *mnemonic; /* Without dotted modifiers. Empty if the bytes do not decode. */
    /* Encoding this form with `operands`, which go from left to right, reproduces the instruction. Modifiers and the
     * control code belong to the form. NULL if no text assembles to these bytes. */
    const gpuas_form *form;
    const gpuas_value *operands;
    const gpuas_register *reads, *writes; /* These include implicit registers. */
    size_t operand_count, read_count, write_count;
    gpuas_flow flow;
    bool is_conditional; /* The next instruction may run instead. */
    bool has_target;
    uint64_t target;
} gpuas_details;

/* As gpuas_decode, with more about the instruction. */
gpuas_status gpuas_inspect(const gpuas_disassembler *disassembler, const void *code, size_t size, size_t offset,
                           gpuas_details **out);
void gpuas_details_free(gpuas_details *details);

gpuas_status gpuas_register_name(const gpuas_disassembler *disassembler, gpuas_register reg, gpuas_buffer **out);

/* Receives a basic block and the offsets of its successors. */
typedef void (*gpuas_block_fn)(void *user, size_t start, size_t end, const size_t *successors, size_t count);

/* Calls `block` for each basic block in order, with edges through the hardware stack too. `user` may be NULL. */
gpuas_status gpuas_blocks(const gpuas_disassembler *disassembler, const void *code, size_t size, gpuas_block_fn block,
                          void *user);

/* A source that assembles to the same bytes or, if `plain`, only the instructions. */
gpuas_status gpuas_disassemble(const gpuas_disassembler *disassembler, const void *code, size_t size, bool plain,
                               gpuas_buffer **out);

#ifdef __cplusplus
}
#endif

#endif
