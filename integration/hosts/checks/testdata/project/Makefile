CFLAGS = -O1 -Wall -Werror

check: crc tests
	./tests

crc: main.o libcrc.a
	$(CC) -o $@ $^

tests: tests.o libcrc.a
	$(CC) -o $@ $^

libcrc.a: crc.o
	$(AR) rcs $@ $^

main.o tests.o crc.o: crc.h

.PHONY: check
