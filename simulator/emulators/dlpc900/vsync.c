/* Gives Xvfb, which has none, a vertical sync. It is loaded into the pattern window ahead of OpenGL.
   Each swap of buffers is finished, announced on a socket, and then held until the emulator has read the screen. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static void *find(const char *library, const char *name) { return dlsym(dlopen(library, RTLD_LAZY), name); }

void glXSwapBuffers(void *display, unsigned long drawable) {
  static void (*swap)(void *, unsigned long), (*finish)(void);
  static int (*sync_with_server)(void *, int), emulator;
  if (!swap) {
    swap = find("libGL.so.1", "glXSwapBuffers");
    finish = find("libGL.so.1", "glFinish");
    sync_with_server = find("libX11.so.6", "XSync");
    struct sockaddr_un address = {AF_UNIX};
    strncpy(address.sun_path, getenv("MUXCAM_VSYNC"), sizeof address.sun_path - 1);
    emulator = socket(AF_UNIX, SOCK_STREAM, 0);
    if (connect(emulator, (struct sockaddr *)&address, sizeof address)) _exit(1);
  }
  swap(display, drawable);
  finish();
  sync_with_server(display, 0);
  char token = 0;
  if (write(emulator, &token, 1) != 1 || read(emulator, &token, 1) != 1) _exit(1);
}
