#include <unistd.h>

#include "crc.h"

uint32_t crc_of(int fd)
{
	uint32_t crc = ~0u;
	unsigned char byte;
	while (read(fd, &byte, 1) == 1) {
		crc ^= byte;
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	}
	return ~crc;
}
