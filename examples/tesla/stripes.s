// A fragment program with a loop, so its code depends on where the driver puts it. It folds input 1 into
// the range from 0 to 1 and writes that as a grey.
//
//     gpuas stripes.s -o stripes.o                              relocations for the branch targets
//     gpuas stripes.s --base 0x400 --format bin -o stripes.bin  code for offset 0x400 of the code segment
.cpu gt215
.stage fp

    interp $r0 v[0x0]
    rcp f32 $r0 $r0
    interp $r0 v[0x4] $r0
    mov b32 $r3 1.0
    breakaddr #done
again:
    set $c0 # l f32 $r0 $r3
    (lg $c0) break
    add f32 $r0 $r0 -1.0
    bra #again
done:
    mov b32 $r1 $r0
    exit mov b32 $r2 $r0
