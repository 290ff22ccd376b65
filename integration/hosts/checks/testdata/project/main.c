#include <stdio.h>

#include "crc.h"

int main(void)
{
	return printf("%08x\n", crc_of(0)) < 0;
}
