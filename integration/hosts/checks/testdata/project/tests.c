/* These tests use what real suites do: temporary files, child processes and servers of their own. */
#include <netinet/in.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "crc.h"

#define TEXT "123456789"

static int from_file(void)
{
	FILE *file = tmpfile();
	if (!file || fputs(TEXT, file) < 0 || fseek(file, 0, SEEK_SET))
		return -1;
	return fileno(file);
}

static int from_child(void)
{
	FILE *child = popen("printf " TEXT, "r");
	return child ? fileno(child) : -1;
}

static int from_socket(struct sockaddr *address, socklen_t size)
{
	int server = socket(address->sa_family, SOCK_STREAM, 0), client = socket(address->sa_family, SOCK_STREAM, 0);
	if (bind(server, address, size) || listen(server, 1) || getsockname(server, address, &size) ||
	    connect(client, address, size) || dprintf(client, TEXT) < 0 || close(client))
		return -1;
	return accept(server, NULL, NULL);
}

static int fails(const char *name, int fd)
{
	int failed = crc_of(fd) != 0xcbf43926;
	printf("%s %s\n", failed ? "FAILED" : "ok", name);
	return failed;
}

int main(void)
{
	struct sockaddr_un local = {AF_UNIX, "/tmp/crc.sock"};
	struct sockaddr_in loopback = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
	int failures = fails("file", from_file());
	failures += fails("child process", from_child());
	failures += fails("Unix socket", from_socket((struct sockaddr *)&local, sizeof local));
	failures += fails("TCP", from_socket((struct sockaddr *)&loopback, sizeof loopback));
	return failures;
}
