/* What a driver does with gpuas, with an array in place of GPU memory. */
#include <gpuas.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "clear.h"
#include "divide.h"

#define GPU_BASE UINT64_C(0x800000000)
#define SCRATCH UINT64_C(0x600000)

static uint32_t gpu_memory[256];

/* Prints code as a driver's debug option would, and returns false if any of it is unknown. */
static bool dump(const char *cpu, const void *code, size_t size)
{
    gpuas_disassembler *disassembler;
    if (gpuas_disassembler_new(&(gpuas_target){.cpu = cpu}, &disassembler, NULL) != GPUAS_OK)
        return false;

    bool all_known = true;
    gpuas_instruction instruction;
    for (size_t at = 0; gpuas_decode(disassembler, code, size, at, &instruction) == GPUAS_OK; at += instruction.size) {
        printf("  %04zx  %s\n", at, instruction.text);
        all_known &= instruction.is_known;
    }
    gpuas_disassembler_free(disassembler);
    return all_known;
}

static bool resolve(void *user, const char *name, uint64_t *value)
{
    *value = *(const uint64_t *)user;
    return strcmp(name, "SCRATCH_RSRC_DWORD0") == 0;
}

/* Assembles a shader and copies it to `gpu_memory`. Returns its size, or 0 after printing why not. */
static size_t upload(const char *source)
{
    gpuas_target target = {.cpu = "gfx600"};
    gpuas_assembler *assembler = NULL;
    gpuas_object *object = NULL;
    gpuas_image *image = NULL;
    gpuas_messages *messages = NULL, *link_messages = NULL;
    uint64_t scratch = SCRATCH;
    size_t size = 0;

    if (gpuas_assembler_new(&target, &assembler, NULL) == GPUAS_OK &&
        gpuas_assemble(assembler, "prolog", source, strlen(source), NULL, NULL, &object, &messages) == GPUAS_OK &&
        gpuas_object_relocate(object, GPU_BASE, resolve, &scratch, &image, &link_messages) == GPUAS_OK &&
        gpuas_image_size(image) <= sizeof gpu_memory) {
        size = gpuas_image_size(image);
        memcpy(gpu_memory, gpuas_image_data(image), size);
    }
    fprintf(stderr, "%s%s", gpuas_messages_text(messages), gpuas_messages_text(link_messages));

    gpuas_messages_free(link_messages);
    gpuas_messages_free(messages);
    gpuas_image_free(image);
    gpuas_object_free(object);
    gpuas_assembler_free(assembler);
    return size;
}

int main(void)
{
    printf("clear: %u VGPRs, groups of %u, value at byte %u, store at byte %u\n", CLEAR_CLEAR_VGPRS,
           CLEAR_CLEAR_WORKGROUP_SIZE_X, CLEAR_CLEAR_PARAM_VALUE, CLEAR_STORE_OFFSET);
    bool ok = dump("gfx600", (const char *)clear_text + CLEAR_CLEAR_START, CLEAR_CLEAR_SIZE);
    ok &= CLEAR_CLEAR_PARAM_VALUE == 8 && clear_text[CLEAR_STORE_OFFSET / 4] == 0xe0701000;

    printf("built-in library: reciprocal at byte %u\n", DIVIDE_RECIPROCAL_OFFSET);
    ok &= dump("sm_50", divide_code, sizeof divide_code) && DIVIDE_RECIPROCAL_OFFSET == 32;

    printf("prolog at 0x%" PRIx64 "\n", GPU_BASE);
    size_t size = upload("s_mov_b32 s4, SCRATCH_RSRC_DWORD0\n"
                         "s_endpgm\n");
    ok &= size == 12 && dump("gfx600", gpu_memory, size) && gpu_memory[1] == SCRATCH;
    return ok ? 0 : 1;
}
