/* Stubs for a library that is loaded when it is first called (cmake/delay.cmake), for x86-64.
 * A stub jumps to the address in its slot. While that is empty, it asks library_function for it.
 * Threads that race to fill a slot write the same address. */

/* Hidden, so that other libraries, such as DuckDB's extensions, call the real function. */
.macro stub name, library
    .globl \name
    .hidden \name
    .type \name, @function
    .lcomm slot_\name, 8
\name:
    mov slot_\name(%rip), %r11
    test %r11, %r11
    jz 1f
    jmp *%r11
1:  lea slot_\name(%rip), %r10
    lea 2f(%rip), %r11
    jmp fill_slot
    .pushsection .rodata
2:  .asciz "\name", "\library"
    .popsection
.endm

    .section .note.GNU-stack, "", @progbits
    .text

/* %r10 is the slot, and %r11 the two names. It keeps every register that may hold an argument,
 * and %rax, which counts those of a variadic call. */
fill_slot:
    .cfi_startproc
    .irp register, rdi, rsi, rdx, rcx, r8, r9, rax, r10
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    sub $136, %rsp /* eight vectors, and alignment to 16 bytes */
    .cfi_adjust_cfa_offset 136
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movaps %xmm\n, 16 * \n(%rsp)
    .endr
    mov %r11, %rdi
    call library_function
    mov %rax, %r11
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movaps 16 * \n(%rsp), %xmm\n
    .endr
    add $136, %rsp
    .cfi_adjust_cfa_offset -136
    .irp register, r10, rax, r9, r8, rcx, rdx, rsi, rdi
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    mov %r11, (%r10)
    jmp *%r11
    .cfi_endproc
