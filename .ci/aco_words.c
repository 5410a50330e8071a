/* Preloaded into RADV, this takes the place of LLVM's disassembler, which may be too old for the chip.
 * The code of each shader goes to a file N.wave32 or N.wave64 in the current folder. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef void *CreateMachine(void *, const char *, const char *, const char *, int, int, int);

static FILE *file;

/* ACO shows no code unless LLVM knows the chip's name, so that is overwritten. The code does not depend on it. */
void *LLVMCreateTargetMachine(void *target, const char *triple, char *cpu, const char *features, int level, int reloc,
                              int model) {
    uintptr_t page = (uintptr_t)cpu & -sysconf(_SC_PAGESIZE);
    if (mprotect((void *)page, (uintptr_t)cpu + strlen(cpu) - page, PROT_READ | PROT_WRITE) == 0) memcpy(cpu, "gfx1010", 7);
    Dl_info llvm;
    dladdr(target, &llvm);
    CreateMachine *real = (CreateMachine *)dlsym(dlopen(llvm.dli_fname, RTLD_LAZY), __func__);
    return real(target, triple, cpu, features, level, reloc, model);
}

void *LLVMCreateDisasmCPUFeatures(const char *triple, const char *cpu, const char *features, ...) {
    static int shaders;
    char name[32];
    snprintf(name, sizeof name, "%d.wave%d", shaders++, strstr(features, "64") ? 64 : 32);
    return file = fopen(name, "wb");
}

/* The first call has all the code. */
size_t LLVMDisasmInstruction(void *context, uint8_t *bytes, uint64_t size, uint64_t address, char *text, size_t room) {
    if (address == 0) fwrite(bytes, 1, size, file);
    *text = 0;
    return 4;
}

void LLVMDisasmDispose(void *context) { fclose(file); }
