//! The `object` crate's ELF constants as plain integers, for use in `match` patterns and with numbers from a source.

macro_rules! plain {
    ($($module:ident: $kind:ty { $($name:ident = $own:ident),* })*) => {
        $(pub mod $module { $(pub const $name: $kind = object::elf::$own.0;)* })*
    };
}

plain! {
    et: u16 { REL = ET_REL, EXEC = ET_EXEC, DYN = ET_DYN }
    em: u16 { CUDA = EM_CUDA, AMDGPU = EM_AMDGPU }
    sht: u32 {
        PROGBITS = SHT_PROGBITS, SYMTAB = SHT_SYMTAB, STRTAB = SHT_STRTAB, RELA = SHT_RELA, HASH = SHT_HASH,
        DYNAMIC = SHT_DYNAMIC, NOTE = SHT_NOTE, NOBITS = SHT_NOBITS, REL = SHT_REL, DYNSYM = SHT_DYNSYM,
        INIT_ARRAY = SHT_INIT_ARRAY, FINI_ARRAY = SHT_FINI_ARRAY, PREINIT_ARRAY = SHT_PREINIT_ARRAY,
        GROUP = SHT_GROUP, SYMTAB_SHNDX = SHT_SYMTAB_SHNDX, GNU_HASH = SHT_GNU_HASH
    }
    shf: u64 {
        WRITE = SHF_WRITE, ALLOC = SHF_ALLOC, EXECINSTR = SHF_EXECINSTR, MERGE = SHF_MERGE, STRINGS = SHF_STRINGS,
        INFO_LINK = SHF_INFO_LINK, LINK_ORDER = SHF_LINK_ORDER, GROUP = SHF_GROUP, TLS = SHF_TLS,
        COMPRESSED = SHF_COMPRESSED, GNU_RETAIN = SHF_GNU_RETAIN, EXCLUDE = SHF_EXCLUDE
    }
    grp: u32 { COMDAT = GRP_COMDAT }
    stb: u8 { LOCAL = STB_LOCAL, GLOBAL = STB_GLOBAL, WEAK = STB_WEAK }
    stt: u8 {
        NOTYPE = STT_NOTYPE, OBJECT = STT_OBJECT, FUNC = STT_FUNC, SECTION = STT_SECTION, FILE = STT_FILE,
        COMMON = STT_COMMON, TLS = STT_TLS
    }
    stv: u8 { DEFAULT = STV_DEFAULT, INTERNAL = STV_INTERNAL, HIDDEN = STV_HIDDEN, PROTECTED = STV_PROTECTED }
    pt: u32 {
        LOAD = PT_LOAD, DYNAMIC = PT_DYNAMIC, NOTE = PT_NOTE, PHDR = PT_PHDR, GNU_STACK = PT_GNU_STACK,
        GNU_RELRO = PT_GNU_RELRO
    }
    pf: u32 { X = PF_X, W = PF_W, R = PF_R }
}

/// The bits of `st_other` that hold one of [`stv`].
pub const VISIBILITY: u8 = 3;
pub const SHT_LLVM_ADDRSIG: u32 = 0x6fff_4c03;
