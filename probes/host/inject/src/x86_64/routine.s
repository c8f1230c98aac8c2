// Loads a library from memory, then resumes the thread that it was given.
//
// On entry rbx and rsp point at the request. Throughout: r12 is the address of errno, r13 its
// first value, r14 the memory file, and r15 the state to report. System calls are made directly,
// because transports such as UCX hook libc's.

.pushsection .rodata.rankscope_routine, "a"
.balign 8
.globl rankscope_routine_start, rankscope_routine_end
.hidden rankscope_routine_start, rankscope_routine_end
rankscope_routine_start:
    lea rsi, [rbx + {blocked_signals}]
    lea rdx, [rbx + {saved_signals}]
    call .Lset_signal_mask
    call .Lselect_vectors
    xsave64 [rcx]
    call [rbx + {errno_location}]
    mov r12, rax
    mov r13d, [rax]

    mov r15d, {NOT_STORED}
    lea rdi, [rbx + {name}]
    mov esi, {MFD_CLOEXEC}
    mov eax, {SYS_memfd_create}
    syscall
    mov [rbx + {call_result}], rax
    mov r14, rax
    test rax, rax
    js .Lresume
    mov edi, eax
    mov rsi, [rbx + {library}]
    mov rdx, [rbx + {library_length}]
    mov eax, {SYS_write}
    syscall
    mov [rbx + {call_result}], rax
    cmp rax, rdx
    jne .Lclose

    // End the path with the descriptor, last digit first.
    lea rdi, [rbx + {path}]
    mov rsi, [rbx + {path_length}]
    mov eax, r14d
    mov ecx, 10
.Lnext_digit:
    xor edx, edx
    div ecx
    add edx, 48
    dec esi
    mov [rdi + rsi], dl
    test eax, eax
    jnz .Lnext_digit

    mov r15d, {LOADED}
    mov esi, {DLOPEN_FLAGS}
    call [rbx + {dlopen}]
    test rax, rax
    jnz .Lclose
    mov r15d, {REFUSED}
    call [rbx + {dlerror}]
    test rax, rax
    jz .Lclose
    mov rsi, rax
    lea rdi, [rbx + {message}]
    mov ecx, {MESSAGE_SIZE} - 1
.Lnext_letter:
    lodsb
    stosb
    test al, al
    loopnz .Lnext_letter

.Lclose:
    mov edi, r14d
    mov eax, {SYS_close}
    syscall
.Lresume:
    // Give back the pages of stack that held the library.
    mov rdi, [rbx + {library}]
    mov rsi, [rbx + {library_length}]
    mov edx, {MADV_DONTNEED}
    mov eax, {SYS_madvise}
    syscall
    mov [r12], r13d
    call .Lselect_vectors
    xrstor64 [rcx]
    lea rsi, [rbx + {saved_signals}]
    xor edx, edx
    call .Lset_signal_mask
    mov [rbx + {state}], r15
.irp register, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
    pop \register
.endr
    popfq
    pop rsp
    jmp rcx

// Takes the new mask in rsi, and where to keep the old one in rdx.
.Lset_signal_mask:
    mov edi, {SIG_SETMASK}
    mov r10d, 8
    mov eax, {SYS_rt_sigprocmask}
    syscall
    ret

.Lselect_vectors:
    mov rcx, [rbx + {vectors}]
    mov eax, {SAVED_COMPONENTS}
    xor edx, edx
    ret

.balign 8
rankscope_routine_end:
.popsection
