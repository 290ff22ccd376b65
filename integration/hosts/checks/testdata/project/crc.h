#include <stdint.h>

/* Returns the CRC-32 of all that fd yields. */
uint32_t crc_of(int fd);
