/* Stubs for a DLL that is loaded when it is first called (cmake/delay.cmake). They work as those of
 * ../posix/library_stubs.inc do, by Windows' rules for calls. */

.macro stub name, library
    .globl \name
    .lcomm slot_\name, 8
\name:
    mov slot_\name(%rip), %r11
    test %r11, %r11
    jz 1f
    jmp *%r11
1:  lea slot_\name(%rip), %r10
    lea 2f(%rip), %r11
    jmp fill_slot
    .section .rdata, "dr"
2:  .asciz "\name", "\library"
    .balign 8
    .globl __imp_\name /* for headers that declare the function as imported */
__imp_\name:
    .quad \name
    .text
.endm

    .text

/* %r10 is the slot, and %r11 the two names. It keeps every register that may hold an argument. */
    .seh_proc fill_slot
fill_slot:
    .irp register, rcx, rdx, r8, r9, r10
    push %\register
    .seh_stackalloc 8
    .endr
    sub $96, %rsp /* the callee's 32 bytes, and four vectors */
    .seh_stackalloc 96
    .seh_endprologue
    .irp n, 0, 1, 2, 3
    movaps %xmm\n, 32 + 16 * \n(%rsp)
    .endr
    mov %r11, %rcx
    call library_function
    .irp n, 0, 1, 2, 3
    movaps 32 + 16 * \n(%rsp), %xmm\n
    .endr
    add $96, %rsp
    .irp register, r10, r9, r8, rdx, rcx
    pop %\register
    .endr
    mov %rax, (%r10)
    jmp *%rax
    .seh_endproc
