#include "engine/differential/forms.h"

enum { ANY = 1 | 2 | 4 | 8, WORDS = 2 | 4 | 8, LONGS = 4 | 8, VEX = 16 | 32, EVEX = VEX | 64 };

static const struct form integer_forms[] = {
    {"mov <a>, <r>", ANY, 0},
    {"mov <a>, <m> #L", ANY, 0},
    {"mov <a>, <m> #L", LONGS, 0},
    {"mov <m>, <r> #S", ANY, 0},
    {"mov <m>, <r> #S", LONGS, 0},
    {"mov <m>, <i> #S", ANY, 0},
    {"movabs <a>, <wide>", 8, 0},
    {"movzx <a>, <m1> #L", WORDS, 0},
    {"movsx <a>, <r2>", LONGS, 0},
    {"movsxd <a>, <m4> #L", 8, 0},
    {"lea <a>, <at>", WORDS, 0},
    {"lea <a>, [<r8> + 4 * <b8> + <i>]", WORDS, 0},
    {"add <a>, <r>", ANY, 0},
    {"add <a>, <m> #L", ANY, 0},
    {"add <m>, <r> #LS", ANY, 0},
    {"add <a>, <i>", ANY, 0},
    {"adc <a>, <r>", ANY, 0},
    {"adc <m>, <i> #LS", ANY, 0},
    {"sub <a>, <r>", ANY, 0},
    {"sbb <a>, <m> #L", ANY, 0},
    {"xor <a>, <r>", ANY, 0},
    {"xor <a>, <a>", ANY, 0},
    {"and <a>, <m> #L", ANY, 0},
    {"or <m>, <r> #LS", ANY, 0},
    {"cmp <r>, <r>", ANY, 0},
    {"cmp <m>, <i> #L", ANY, 0},
    {"test <r>, <r>", ANY, 0},
    {"inc <a>", ANY, 0},
    {"dec <m> #LS", ANY, 0},
    {"neg <a>", ANY, 0},
    {"not <m> #LS", ANY, 0},
    {"imul <a>, <r>", WORDS, 0},
    {"imul <a>, <m>, <i> #L", WORDS, 0},
    {"shl <a>, <i>", ANY, 0},
    {"sar <a>, 0", ANY, 0},
    {"ror <m>, 1 #LS", ANY, 0},
    {"rcl <a>, 1", ANY, 0},
    {"bswap <a>", LONGS, 0},
    {"bt <r>, <r>", WORDS, 0},
    {"btc <m>, <i> #LS", WORDS, 0},
    {"bsf <a>, <r>", WORDS, 0},
    {"popcnt <a>, <m> #L", WORDS, 0},
    {"xchg <a>, <b>", ANY, 0},
    {"xchg <m>, <a> #LS", ANY, 0},
    {"xadd <a>, <b>", ANY, 0},
    {"cmov<cc> <a>, <r>", WORDS, 0},
    {"cmov<cc> <a>, <m> #L", WORDS, 0},
    {"set<cc> <a>", 1, 0},
    {"set<cc> <m> #S", 1, 0},
    {"cmc", 8, 0},
    {"nop <m>", 4, 0},
    {"prefetcht0 <at>", 8, 0},
};

#define STRINGS "lea rsi, <data>; lea rdi, <data>; mov ecx, <n>;"

static const struct form implicit_forms[] = {
    {"add <h>, <h>", 1, RAX | RBX | RCX | RDX},
    {"mov <h>, byte ptr <data> #L", 1, RAX | RBX | RCX | RDX},
    {"lea rsi, <data>; xchg [rsi], <h> #LS", 1, RAX | RBX | RCX | RDX | RSI},
    {"movzx ebp, <h>", 1, RBP},
    {"mul <r>", ANY, RAX | RDX},
    {"imul <m> #L", ANY, RAX | RDX},
    {"mov edx, 0; or <a>, 1; div <a>", WORDS, RAX | RDX},
    {"movzx eax, al; lea <p8>, <data>; or byte ptr [<p8>], 1 #LS; div byte ptr [<p8>] #L", 1, RAX},
    {"cqo", 8, RDX},
    {"cbw", 2, RAX},
    {"shr <a>, cl", ANY, 0},
    {"rol <m>, cl #LS", ANY, 0},
    {"mov cl, 0; shl <a>, cl", ANY, RCX},
    {"shld <a>, <r>, cl", LONGS, 0},
    {"cmpxchg <a>, <r>", ANY, RAX},
    {"cmpxchg <m>, <r> #LS", ANY, RAX},
    {"lock xadd qword ptr [rip + DATA + 8 * <i>], <a> #LS", 8, 0},
    {"lea <a>, [rip + DATA + 16 * <i>]; lock cmpxchg16b [<a>] #LS", 8, RAX | RDX},
    {"cmpxchg8b <m> #LS", 8, RAX | RDX},
    {"lea rbx, <data>; xlatb #L", 1, RAX | RBX},
    {"movabs rax, [<low>] #L", 8, RAX},
    {"movabs [<low>], al #S", 1, 0},
    {"movsx <a>, <r1>; lea <b8>, <data>; bts [<b8> + 3], <a> #LS", WORDS, 0},
    {"movsx <a>, <r1>; shl <a>, 4; bt <data>, <a> #L", WORDS, 0},
    {"lahf", 1, RAX},
    {"sahf", 1, 0},
    {"mfence", 8, 0},
    {"push <r> #S; pop <a> #L", 2 | 8, 0},
    {"push <m> #LS; pop <a> #L", 2 | 8, 0},
    {"push <i> #S; pop qword ptr <data> #LS", 8, 0},
    {"push qword ptr [rsp + 8] #LS; push <r> #S; pop qword ptr [rsp] #LS; pop <a> #L", 8, 0},
    {"push rsp #S; pop rsp #L", 8, 0},
    {"pushfq #SP; pop <a> #L", 8, 0},
    {"mov <a>, <r>; and <a>, 0x8d5; push <a> #S; popfq #L", 8, 0},
    {STRINGS "rep movsb #LS", 1, RSI | RDI | RCX},
    {STRINGS "std; rep movsq #LS; cld", 8, RSI | RDI | RCX},
    {STRINGS "rep stosd #S", 4, RSI | RDI | RCX},
    {STRINGS "std; rep stosw #S; cld", 2, RSI | RDI | RCX},
    {STRINGS "repe cmpsb #L", 1, RSI | RDI | RCX},
    {STRINGS "std; repne scasb #L; cld", 1, RSI | RDI | RCX},
    {STRINGS "lodsw #L; movsq #LS; stosb #S; cmpsd #L", 8, RSI | RDI | RCX | RAX},
    {STRINGS "mov ecx, 0; repe cmpsq #L", 8, RSI | RDI | RCX},
    {"mov esi, <low>; mov edi, <low>; mov ecx, <n>; addr32 rep movsb #LS", 1, RSI | RDI | RCX},
    {"movabs rsi, 0x5a5a00000000 + <low>; mov edi, <low>; mov ecx, <n>; addr32 rep movsb #LS", 1,
     RSI | RDI | RCX},
    {"mov rsi, THREAD_AREA + <i>; lea rdi, <data>; mov ecx, <n>; fs rep movsq #LS", 8,
     RSI | RDI | RCX},
};

static const struct form x87_forms[] = {
    {"fld <m> #L; fmulp st(2), st", LONGS, 0},
    {"fild <m> #L; fstp <m8> #S", WORDS, 0},
    {"fadd <m> #L", LONGS, 0},
    {"fld st(1); fstp <m10> #S", 8, 0},
    {"fxch st(3)", 8, 0},
    {"fucomi st, st(1)", 8, 0},
    {"fcmovb st, st(2)", 8, 0},
    {"fnstsw ax", 2, RAX},
};

static const struct form sse_forms[] = {
    {"movups <x>, <m> #L", 16, 0},
    {"movdqu <m>, <x> #S", 16, 0},
    {"paddd <x>, [rip + DATA + 16 * <i>] #L", 16, 0},
    {"mulps <x>, <x>", 16, 0},
    {"addsd <x>, <m> #L", 8, 0},
    {"pshufd <x>, <x>, <i>", 16, 0},
    {"movq <x>, <r>", 8, 0},
    {"movq <a>, <x>", 8, 0},
    {"pinsrb <x>, <m>, 3 #L", 1, 0},
    {"cvtsi2sd <x>, <r>", LONGS, 0},
    {"ucomisd <x>, <m> #L", 8, 0},
    {"pcmpistri <x>, <m>, 12 #L", 16, RCX},
    {"lea rdi, <data>; maskmovdqu <x>, <x> #S", 16, RDI},
    {"stmxcsr <m> #S", 4, 0},
};

static const struct form avx2_forms[] = {
    {"vmovdqu <v>, <m> #L", VEX, 0},
    {"vmovups <m>, <v> #S", VEX, 0},
    {"vpaddq <v>, <v>, <m> #L", VEX, 0},
    {"vfmadd231pd <v>, <v>, <m> #L", VEX, 0},
    {"vpxor <v>, <v>, <v>", VEX, 0},
    {"vbroadcastss <v>, <m4> #L", VEX, 0},
    {"vpmaskmovd <m>, <v>, <v> #S", VEX, 0},
    {"vpmovmskb <a4>, <v>", VEX, 0},
    {"vptest <v>, <v>", VEX, 0},
    {"vzeroupper", 32, 0},
    {"lea <a8>, <data>; vpsrad ymm1, <v>, 22; vmovdqa ymm14, <v>;"
     "vpgatherdd ymm0, [<a8> + 4 * ymm1], ymm14 #L",
     32, 0},
    {"lea <a8>, <data>; vpsrlq ymm15, <v>, 55; vpcmpeqd ymm0, ymm0, ymm0;"
     "vgatherqpd ymm7, [<a8> + 8 * ymm15 + <i>], ymm0 #L",
     32, 0},
    {"mulx <a>, <b>, <m> #L", LONGS, 0},
    {"shlx <a>, <m>, <r> #L", LONGS, 0},
    {"andn <a>, <r>, <r>", LONGS, 0},
    {"rorx <a>, <m>, 7 #L", LONGS, 0},
    {"pdep <a>, <r>, <r>", LONGS, 0},
    {"adcx <a>, <r>", LONGS, 0},
    {"adox <a>, <m> #L", LONGS, 0},
    {"movbe <m>, <r> #S", WORDS, 0},
};

static const struct form avx512_forms[] = {
    {"vmovdqu64 <z>, <m> #L", EVEX, 0},
    {"vmovdqu8 <z>{<k>}{z}, <m> #L", EVEX, 0},
    {"vmovdqu32 <m>{<k>}, <z> #S", EVEX, 0},
    {"vaddps <z>{<k>}, <z>, <m4>{1to16} #L", 64, 0},
    {"vpternlogd <z>, <z>, <m>, <i> #L", EVEX, 0},
    {"vpcmpd <k>, <z>, <z>, 1", EVEX, 0},
    {"vpbroadcastq <z>, <r8>", EVEX, 0},
    {"vpcompressd <m>{<k>}, <z> #S", EVEX, 0},
    {"kmovq <k>, <r>", 8, 0},
    {"kmovd <a>, <k>", 4, 0},
    {"kortestw <k>, <k>", 2, 0},
    {"lea <a8>, <data>; vpsrad zmm17, <z>, 22; kmovw k1, <r4>;"
     "vpgatherdd zmm3{k1}, [<a8> + 2 * zmm17] #L",
     64, 0},
    {"lea <a8>, <data>; vpsraq zmm2, <z>, 55; kmovw k7, <r4>;"
     "vscatterqpd [<a8> + 8 * zmm2 + 64]{k7}, <z> #S",
     64, 0},
};

#define GS_STRINGS "mov esi, <in_gs>; lea rdi, <data>; mov ecx, <n>;"

static const struct form gs_forms[] = {
    {"rdgsbase <a>", LONGS, 0},
    {"rdgsbase <a>; lea <b>, [<a> + <i>]; wrgsbase <b>; add <c>, gs:[<in_gs>] #L; wrgsbase <a>", 8,
     0},
    {"rdgsbase <a>; movabs <b>, 0x5a5a00000000 + <low>; wrgsbase <b4>; xor gs:[8], <b> #LS;"
     "rdgsbase <c>; wrgsbase <a>",
     8, 0},
    {"rdgsbase <a>; movabs <b>, -0x800000000000; wrgsbase <b>; rdgsbase <c>; wrgsbase <a>", 8, 0},
    {"rdgsbase <a>; mov <b>, -8; wrgsbase <b>; sub <c>, gs:<data> #L; push gs:[rsp] #LS;"
     "push <c> #S; pop gs:[rsp] #LS; pop <c> #L; wrgsbase <a>",
     8, 0},
    {"add <h>, gs:[<in_gs>] #L", 1, RAX | RBX | RCX | RDX},
    {"mov esi, <in_gs>; mov edi, <i>; cmpxchg gs:[esi + edi], <h> #LS", 1, RAX | RSI | RDI},
    {"movabs rax, gs:[<in_gs>] #L", 8, RAX},
    {"movabs gs:[<low> - GS_BASE], ax #S", 2, 0},
    {"movabs al, gs:[<low> - GS_BASE] #L", 1, RAX},
    {"addr32 mov gs:[<in_gs>], eax #S", 4, 0},
    {"mov ebx, <in_gs>; xlat gs:[rbx] #L", 1, RAX | RBX},
    {"movabs rbx, 0x5a5a00000000 + <in_gs>; xlat gs:[ebx] #L", 1, RAX | RBX},
    {"mov edi, <in_gs>; gs maskmovdqu <x>, <x> #S", 16, RDI},
    {"lock add qword ptr gs:[GS_TO_DATA + 8 * <i>], <r> #LS", 8, 0},
    {"mov <a4>, GS_TO_DATA + 16 * <i>; lock cmpxchg16b gs:[<a>] #LS", 8, RAX | RDX},
    {GS_STRINGS "gs rep movsb #LS", 1, RSI | RDI | RCX},
    {GS_STRINGS "std; gs rep movsq #LS; cld", 8, RSI | RDI | RCX},
    {GS_STRINGS "gs repe cmpsw #L", 2, RSI | RDI | RCX},
    {GS_STRINGS "gs rep lodsb #L; gs movsd #LS; gs cmpsb #L; gs stosb #S", 4,
     RSI | RDI | RCX | RAX},
};

static const struct form gs_avx2_forms[] = {
    {"mov <a4>, <in_gs>; vpsrad ymm4, <v>, 22; vmovdqa ymm14, <v>;"
     "vpgatherdd ymm0, gs:[<a8> + 4 * ymm4], ymm14 #L",
     32, 0},
    {"vpsrlq ymm12, <v>, 55; vpcmpeqd ymm0, ymm0, ymm0;"
     "vgatherqpd ymm7, gs:[8 * ymm12 + <in_gs>], ymm0 #L",
     32, 0},
};

#define RETURN " ret #LU;"
#define EVERY_REGISTER                                                                             \
    "adc [<p>], rax #LS; adc [<p> + 8], rcx #LS; adc [<p>], rdx #LS; adc [<p> + 70], rbx #LS;"     \
    "adc [<p>], rbp #LS; adc [<p> + 8], rsi #LS; adc [<p>], rdi #LS; adc [<p> - 70], r8 #LS;"      \
    "adc [<p>], r9 #LS; adc [<p> + 8], r10 #LS; adc [<p>], r11 #LS; adc [<p> + 140], r12 #LS;"     \
    "adc [<p>], r13 #LS; adc [<p> + 8], r14 #LS; adc [<p>], r15 #LS;"

static const struct form branch_forms[] = {
    {"j<cc> <1> #C; <body>; <1>:", 8, 0},
    {"cmp <r>, <m> #L; j<cc> <1> #C; <body>; jmp <2> #U; <1>:; <body>; <2>:", ANY, 0},
    {"test <r>, <i>; j<cc> <1> #C; j<cc> <2> #C; <plain>; <1>:; <plain>; <2>:", 1, 0},
    {"jmp <2> #U; <1>:; <body>; jmp <3> #U; <2>:; <plain>; jmp <1> #U; <3>:", 8, 0},
    {"and ecx, 1; jrcxz <1> #C; jmp <2> #U; <1>:; <plain>; <2>:", 8, RCX},
    {"shl rcx, 32; jecxz <1> #C; nop; <1>:", 8, RCX},
    {"lea <p8>, <data>; <body>; <body>", 8, 0},
    {"std; jmp <1> #U; <1>:; lea <a>, [rip + <2>]; jmp <a> #U; <2>:; pushfq #SP; pop <a> #L; cld",
     8, 0},
    {"lea <a>, [rip + <1>]; push <a> #S;" RETURN "<1>:", 8, 0},
    {"lea <a>, [rip + <1>]; mov [rsp - 8], <a> #S; jmp [rsp - 8] #LU; <1>:", 8, 0},
    {"call <1> #SU; <1>:; pop <a> #L", 8, 0},
    {"call <1> #SU; jmp <2> #U; <1>:; <inner>;" RETURN "<2>:", 8, 0},
    {"call <1> #SU; <plain>; call <1> #SU; jmp <2> #U; <1>:; <inner>;" RETURN "<2>:", 8, 0},
    {"lea <a>, [rip + <1>]; call <a> #SU; jmp <2> #U; <1>:; <inner>;" RETURN "<2>:", 8, 0},
    {"call [rip + <3>] #LSU; jmp <2> #U; <3>:; .quad <1> - start + ORIGIN; <1>:; <inner>; rep ret "
     "#LU; <2>:",
     8, 0},
    {"lea <a>, [rip + <1>]; push <a> #S; call [rsp] #LSU; jmp <2> #U; <1>:; <inner>; ret 8 #LU;"
     "<2>:",
     8, 0},
    {"call <1> #SU; ud2; <1>:; lea <a>, [rip + <2>]; mov [rsp], <a> #S;" RETURN "<2>:", 8, 0},
    {"call <1> #SU; ud2; <1>:; call <2> #SU; ud2; <2>:; lea rsp, [rsp + 16]", 8, 0},
    {"movzx <a4>, <r1>; and <a4>, 3; lea <b>, [rip + <9>]; jmp [<b> + 8 * <a>] #LU;"
     "<9>:; .quad <1> - start + ORIGIN, <2> - start + ORIGIN, <3> - start + ORIGIN, <4> - start + "
     "ORIGIN;"
     "<1>:; <plain>; <2>:; <body>; jmp <4> #U; <3>:; <plain>; <4>:",
     8, 0},
    {"lea <a>, [rip + <1>]; lea <b>, [rip + <2>]; cmov<cc> <a>, <b>; notrack jmp <a> #U;"
     "<1>:; <body>; <2>:",
     8, 0},
    {"push <r> #S; <inner>; pop <a> #L", 8, 0},
    {"pushfq #SP; <inner>; popfq #L", 8, 0},
    {"enter 40, 0 #S; <inner>; leave #L", 8, RBP},
    {"mov <a>, rsp; lea rsp, [rsp - 203]; <inner>; xchg rsp, <a>", 8, 0},
    {"mov eax, GETUID; syscall #K", 8, RAX | RCX | R11},
    /* An engine has to look at this one, which fails for want of a length. */
    {"mov eax, MUNMAP; mov esi, 0; syscall #K", 8, RAX | RCX | RSI | R11},
    /* A block, and then a loop, that leave no register free. */
    {"lea <p>, <data>; <plain>;" EVERY_REGISTER "<plain>", 8, 0},
    {"lea <p>, <data>; push <n> #S; <1>:;" EVERY_REGISTER "dec qword ptr [rsp] #LS; jnz <1> #C;"
     "lea rsp, [rsp + 8]",
     8, 0},
    /* These leave a few. */
    {"lea <p>, <data>; <crowd>; <plain>", 8, 0},
    {"mov <a>, <n>; lea <p>, <data>; <1>:; <crowd>; dec <a>; jnz <1> #C", 8, 0},
    {"mov <a>, <n>; lea <p>, <data>; <1>:; <crowd>; <plain>; dec <a>; jnz <1> #C", 8, 0},
};

#define GS_TARGET "lea <a>, [rip + <1>]; mov [rip + DATA + 8], <a> #S;"

static const struct form gs_branch_forms[] = {
    {GS_TARGET "jmp gs:[GS_TO_DATA + 8] #LU; <1>:", 8, 0},
    {GS_TARGET "mov <b>, GS_TO_DATA; mov <c>, 2; call gs:[<b> + 4 * <c>] #LSU; jmp <2> #U; <1>:; "
               "<inner>;" RETURN "<2>:",
     8, 0},
    {GS_TARGET "movabs <b>, 0x5a5a00000000 + GS_TO_DATA; jmp gs:[<b4> + 8] #LU; <1>:", 8, 0},
    {"lea <p>, <data>;" EVERY_REGISTER "add ah, gs:[<in_gs>] #L; addr32 sub gs:[<in_gs>], ebp #LS",
     8, RAX},
    {"mov <a>, <n>; mov <b>, <in_gs>; <1>:; add <c>, gs:[<b>] #L; add <b>, <stride>; dec <a>; jnz "
     "<1> #C",
     8, 0},
};

static const struct form loop_forms[] = {
    {"mov <a>, <n>; <1>:; <plain>; dec <a>; jnz <1> #C", ANY, 0},
    {"mov <a>, <n>; <1>:; <body>; sub <a>, 1; jg <1> #C", ANY, 0},
    {"mov <a>, <n>; lea <p8>, <data>; <1>:; <plain>; add <p8>, <stride>; dec <a>; jnz <1> #C",
     LONGS, 0},
    {"mov <a>, <n>; lea <p8>, <data>; <1>:; lea <p8>, [<p8> + <stride>]; <body>; dec <a>;"
     "jnz <1> #C",
     LONGS, 0},
    {"mov <a4>, 0; lea <p>, <data>; <1>:; add <b>, [<p> + 8 * <a>] #L; mov [<p> + 4 * <a> + 999], "
     "<b4> #S; inc <a>; cmp <a>, <n>; jb <1> #C",
     8, 0},
    {"lea <p>, <data>; lea <a>, [<p> + 24 * <n>]; <1>:; <plain>; add <p>, 24; cmp <p>, <a>;"
     "jne <1> #C",
     8, 0},
    {"mov <a>, <n>; jmp <2> #U; <1>:; <body>; <2>:; dec <a>; jns <1> #C", LONGS, 0},
    {"mov <a>, <n>; <1>:; <plain>; j<cc> <2> #C; <plain>; dec <a>; jnz <1> #C; nop; <2>:", 4, 0},
    {"push <n> #S; <1>:; <inner>; dec qword ptr [rsp] #LS; jnz <1> #C; pop <a> #L", 8, 0},
    /* The paths first run in one order or another, and the call may not return. */
    {"mov <a>, <n>; <1>:; test <a>, 1; j<cc> <3> #C; test <a>, 2; j<cc> <4> #C; jmp <5> #U; <2>:;"
     "test <a>, 4; jz <7> #C;" RETURN "<7>:; lea rsp, [rsp + 8]; jmp <6> #U; <3>:; <plain>; <4>:;"
     "call <2> #SU; <5>:; <plain>; <6>:; dec <a>; jnz <1> #C",
     4, 0},
    /* These carry every flag round the loop. */
    {"mov ecx, <n>; <1>:; <body>; lea ecx, [rcx - 1]; jrcxz <2> #C; jmp <1> #U; <2>:", 8, RCX},
    {"mov ecx, <n>; lea <p>, <data>; <1>:; adc [<p> + 8 * rcx], <a> #LS; loop <1> #C", 8, RCX},
    {"mov ecx, <n>; <1>:; loop <1> #C", 8, RCX},
    {"mov ecx, <n>; <1>:; test <r>, 7; loopne <1> #C", 1, RCX},
    {"mov <a>, <n>; call <1> #SU; jmp <3> #U; <1>:; <inner>; dec <a>; jz <2> #C; call <1> #SU;"
     "<2>:;" RETURN "<3>:",
     4, 0},
};

/* The handler points <a> at the data, flips the carry flag, and goes to <1>. */
#define EXPECT_FAULT                                                                               \
    "mov dword ptr [rip + RESUME_AT], offset <1> - start #S;"                                      \
    "mov dword ptr [rip + REGISTER_TO_REPAIR], <slot> #S;"
#define BAD_POINTER EXPECT_FAULT "mov <a4>, <i>; <plain>;"

static const struct form fault_forms[] = {
    {BAD_POINTER "<1>:; mov <b>, [<a8>] #L", ANY, 0},
    {BAD_POINTER "<1>:; add [<a8> + 9], <r> #LS", ANY, 0},
    {BAD_POINTER "cmp <r>, [<a8>] #L; <1>:", ANY, 0},
    {BAD_POINTER "<1>:; movups [<a8>], <x> #S", 8, 0},
    {BAD_POINTER "<1>:; push [<a>] #LS; pop <b> #L", 8, 0},
    {BAD_POINTER "call [<a>] #LSU; <1>:", 8, 0},
    {BAD_POINTER "jmp [<a>] #LU; <1>:", 8, 0},
    {EXPECT_FAULT "movabs <a>, 0x4000000000000000; <1>:; mov [<a>], <r> #S", 8, 0},
    {EXPECT_FAULT "<plain>; sub dword ptr [rip + DATA - 8], <i> #LS; <1>:", 8, 0},
    {EXPECT_FAULT "lea <b>, [rip + DATA + 8 * <n> - 8]; <2>:; add <c>, [<b>] #L;"
                  "lea <b>, [<b> - 8]; jmp <2> #U; <1>:",
     8, 0},
    {EXPECT_FAULT "lea rdi, [rip + DATA + <n>]; mov ecx, 99; std; rep stosb #S; <1>:; cld", 8,
     RDI | RCX},
    {EXPECT_FAULT "mov <a4>, 0; mov edx, 0; <plain>; <1>:; div <a>", LONGS, RAX | RDX},
    {EXPECT_FAULT "<plain>; ud2; <1>:", 8, 0},
    {EXPECT_FAULT "<plain>; hlt; <1>:", 8, 0},
    {EXPECT_FAULT "<plain>; int3 #T; <1>:", 8, 0},
};

static const struct form gs_fault_forms[] = {
    {EXPECT_FAULT "<plain>; add <b>, gs:[GS_TO_DATA - 8] #L; <1>:", ANY, 0},
    {EXPECT_FAULT "mov <b4>, GS_TO_DATA - 8; mov gs:[<b4>], <r> #S; <1>:", ANY, 0},
    {EXPECT_FAULT "xchg gs:[GS_TO_DATA - 8], <h> #LS; <1>:", 1, 0},
    {EXPECT_FAULT "movabs <b>, 0x4000000000000000; mov gs:[<b>], <r> #S; <1>:", 8, 0},
    {EXPECT_FAULT "call gs:[GS_TO_DATA - 8] #LSU; <1>:", 8, 0},
    {EXPECT_FAULT "mov ebx, GS_TO_DATA - 300; xlat gs:[rbx] #L; <1>:", 8, RBX},
    {EXPECT_FAULT "mov edi, GS_TO_DATA - 64; pcmpeqb xmm0, xmm0; gs maskmovdqu xmm1, xmm0 #S; <1>:",
     8, RDI},
    {EXPECT_FAULT
     "mov esi, GS_TO_DATA + <n>; lea rdi, <data>; mov ecx, 99; std; gs rep movsb #LS; <1>:; cld",
     8, RSI | RDI | RCX},
    {EXPECT_FAULT "movabs <b>, 0x4000000000000000; wrgsbase <b>; <1>:", 8, 0},
};

static const struct form bad_stack_forms[] = {
    {EXPECT_FAULT "mov <b>, rsp; lea rsp, [rip + DATA]; call <1> #SU; <1>:; mov rsp, <b>", 8, 0},
    {EXPECT_FAULT "mov <b>, rsp; lea rsp, [rip + DATA - 8];" RETURN "<1>:; mov rsp, <b>", 8, 0},
};

#define FORMS(list) list, sizeof(list) / sizeof *(list)

const struct family families[FAMILIES] = {
    {FORMS(integer_forms), 40, 0},
    {FORMS(implicit_forms), 14, 0},
    {FORMS(x87_forms), 2, 0},
    {FORMS(sse_forms), 4, 0},
    {FORMS(avx2_forms), 6, WITH_AVX2},
    {FORMS(avx512_forms), 4, WITH_AVX512},
    {FORMS(gs_forms), 12, WITH_GS},
    {FORMS(gs_avx2_forms), 2, WITH_GS | WITH_AVX2},
    {FORMS(branch_forms), 22, 0},
    {FORMS(gs_branch_forms), 5, WITH_GS},
    {FORMS(loop_forms), 10, 0},
    {FORMS(fault_forms), 6, WITH_FAULTS},
    {FORMS(gs_fault_forms), 4, WITH_GS | WITH_FAULTS},
    {FORMS(bad_stack_forms), 1, WITH_BAD_STACKS},
};
