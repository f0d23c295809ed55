// Stands in for containerd.exe, or with -DKUBELET for kubelet.exe, or with -DBROKEN for either when it cannot start.
// Each run adds a line to C:\stand-in\NAME.runs: its arguments and its proxy, between bars.
#include <winsock2.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef KUBELET
#define NAME "kubelet"

// Joins by taking the kubeconfig that the test has left, and then answers on its health port.
static void serve(void) {
  static char text[65536];
  fread(text, 1, sizeof text - 1, fopen("C:\\etc\\kubernetes\\kubelet\\config.json", "rb"));
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  address.sin_port = htons(atoi(strchr(strstr(text, "healthzPort"), ':') + 1));
  CopyFileA("C:\\stand-in\\kubeconfig", "C:\\var\\lib\\kubelet\\kubeconfig", FALSE);
  WSAStartup(MAKEWORD(2, 2), &(WSADATA){0});
  SOCKET listener = socket(AF_INET, SOCK_STREAM, 0);
  setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, (char *)&(int){1}, sizeof(int));
  if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 8)) return;
  for (;;) {
    static const char reply[] = "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";
    SOCKET client = accept(listener, NULL, NULL);
    recv(client, text, sizeof text, 0);
    send(client, reply, sizeof reply - 1, 0);
    closesocket(client);
  }
}
#else
#define NAME "containerd"

// Like containerd's, the pipe has no buffer and the server speaks first. Every call is told that the runtime is ready.
static void serve(void) {
  static const char settings[] = "\0\0\0\4\0\0\0\0\0";
  static const char reply[] = "\0\0\x19\0\0\0\0\0\1" "\0\0\0\0\x14" "\n\x12\n\x10\n\x0cRuntimeReady\x10\1"
                              "\0\0\x0f\1\5\0\0\0\1" "\0\x0bgrpc-status\1" "0";
  HANDLE pipe = CreateNamedPipeA("\\\\.\\pipe\\containerd-containerd", PIPE_ACCESS_DUPLEX, 0, 1, 0, 0, 0, NULL);
  while (pipe != INVALID_HANDLE_VALUE) {
    char request[4096];
    DWORD count;
    ConnectNamedPipe(pipe, NULL);
    WriteFile(pipe, settings, sizeof settings - 1, &count, NULL);
    ReadFile(pipe, request, sizeof request, &count, NULL);
    WriteFile(pipe, reply, sizeof reply - 1, &count, NULL);
    while (ReadFile(pipe, request, sizeof request, &count, NULL)) {}
    DisconnectNamedPipe(pipe);
  }
}
#endif

int main(int count, char **arguments) {
  FILE *runs = fopen("C:\\stand-in\\" NAME ".runs", "ab");
  for (int at = 1; at < count; at++) fprintf(runs, "%s|", arguments[at]);
  fprintf(runs, "%s\n", getenv("HTTPS_PROXY"));
  fclose(runs);
  puts(NAME " is starting");
  fflush(stdout);
#ifdef BROKEN
  fputs("E0101 the stand-in gives up\n", stderr);
  return 1;
#endif
  serve();
  return 2;
}
