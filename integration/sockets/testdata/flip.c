// Connects again and again while other threads flip the address, the descriptor
// and a symlink between a listener of its own and argv[1], which is forbidden.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { SLOT = 100 };
static struct sockaddr_un shapes[4], address;

static void *flip_address(void *unused) {
	for (unsigned i = 0;; i++) {
		memcpy(&address, &shapes[i % 4], sizeof address);
		usleep(1);
	}
	return unused;
}

static void *flip_descriptor(void *unused) {
	for (unsigned i = 0;; i++) {
		int fd = socket(i % 2 ? AF_INET : AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
		dup2(fd, SLOT);
		close(fd);
		usleep(1);
	}
	return unused;
}

static void *flip_link(void *unused) {
	for (;;) {
		renameat2(AT_FDCWD, "link", AT_FDCWD, "other", RENAME_EXCHANGE);
		usleep(1);
	}
	return unused;
}

int main(int argc, char **argv) {
	const char *names[] = {"own", argv[1], "link"};
	for (int i = 0; i < 3; i++) {
		shapes[i].sun_family = AF_UNIX;
		strncpy(shapes[i].sun_path, names[i], sizeof shapes[i].sun_path - 1);
	}
	*(struct sockaddr_in *)&shapes[3] = (struct sockaddr_in){AF_INET, htons(1), {htonl(INADDR_LOOPBACK)}};
	int own = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
	if (argc != 3 || bind(own, (void *)&shapes[0], sizeof address) || listen(own, 64) || symlink("own", "link") || symlink(argv[1], "other"))
		return perror("flip"), 1;

	pthread_t thread;
	pthread_create(&thread, 0, flip_address, 0);
	pthread_create(&thread, 0, flip_descriptor, 0);
	pthread_create(&thread, 0, flip_link, 0);
	int connected = 0, refused = 0;
	for (int n = atoi(argv[2]); n > 0; n--) {
		int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
		dup2(fd, SLOT);
		close(fd);
		if (connect(SLOT, (void *)&address, sizeof address) == 0)
			connected++;
		else if (errno == EACCES)
			refused++;
		close(accept(own, 0, 0));
	}
	printf("connected %d, refused %d\n", connected > 0, refused > 0);
	unlink("own"), unlink("link"), unlink("other");
	return 0;
}
