#include "textflag.h"

// MARK sets a byte of X8 where first has the byte in X9, and second the one in X10. It needs only SSE2.
#define MARK(first, second) \
	MOVO    first, X11  \
	MOVO    second, X12 \
	PCMPEQB X9, X11     \
	PCMPEQB X10, X12    \
	PAND    X12, X11    \
	POR     X11, X8

// func skipBlocks(data []byte, openings []opening) int
TEXT ·skipBlocks(SB), NOSPLIT, $0-56
	MOVQ data_base+0(FP), SI
	MOVQ data_len+8(FP), DX
	XORQ AX, AX

block:
	LEAQ  65(AX), BX // An opening in the block's last byte ends after it.
	CMPQ  BX, DX
	JGT   done
	MOVOU 0(SI)(AX*1), X0
	MOVOU 1(SI)(AX*1), X1
	MOVOU 16(SI)(AX*1), X2
	MOVOU 17(SI)(AX*1), X3
	MOVOU 32(SI)(AX*1), X4
	MOVOU 33(SI)(AX*1), X5
	MOVOU 48(SI)(AX*1), X6
	MOVOU 49(SI)(AX*1), X7
	PXOR  X8, X8
	MOVQ  openings_base+24(FP), DI
	MOVQ  openings_len+32(FP), CX

opening:
	MOVOU  (DI), X10
	PSHUFD $0x00, X10, X9
	PSHUFD $0xff, X10, X10
	MARK(X0, X1)
	MARK(X2, X3)
	MARK(X4, X5)
	MARK(X6, X7)
	ADDQ   $16, DI
	DECQ   CX
	JNZ    opening

	PMOVMSKB X8, BX
	TESTL    BX, BX
	JNZ      done
	ADDQ     $64, AX
	JMP      block

done:
	MOVQ AX, ret+48(FP)
	RET
