/* shader FILE COUNT: assembles a GFX6 source to ELF, COUNT times, and prints the last object. */
#include <gpuas.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    FILE *file = argc == 3 ? fopen(argv[1], "rb") : NULL;
    if (!file || fseek(file, 0, SEEK_END) != 0)
        return 2;
    size_t size = (size_t)ftell(file);
    char *source = malloc(size);
    rewind(file);
    if (!source || fread(source, 1, size, file) != size)
        return 2;

    gpuas_assembler *assembler;
    if (gpuas_assembler_new(&(gpuas_target){.cpu = "gfx600"}, &assembler, NULL) ||
        gpuas_assembler_set(assembler, "warnings", "no-hazards", NULL))
        return 1;
    for (int left = atoi(argv[2]); left > 0; left--) {
        gpuas_object *object;
        gpuas_buffer *elf;
        if (gpuas_assemble(assembler, argv[1], source, size, NULL, NULL, &object, NULL) ||
            gpuas_object_write(object, &elf, NULL))
            return 1;
        if (left == 1)
            fwrite(gpuas_buffer_data(elf), 1, gpuas_buffer_size(elf), stdout);
        gpuas_buffer_free(elf);
        gpuas_object_free(object);
    }
    return 0;
}
