// A program with a thread of its own in epoll_wait, and with a service thread unless its argument
// is "alone". With "in-loader" it waits inside dlopen. It ends with its input.
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>

pthread_t start_service(int events);

static int events;

static void *wait_for_end(void *failure) {
    return epoll_wait(events, &(struct epoll_event){0}, 1, -1) == 1 ? NULL : failure;
}

int main(int count, char **words) {
    const char *mode = count > 1 ? words[1] : "";
    events = epoll_create1(0);
    epoll_ctl(events, EPOLL_CTL_ADD, 0, &(struct epoll_event){.events = EPOLLIN});
    pthread_t own, service = 0;
    pthread_create(&own, NULL, wait_for_end, "interrupted");
    if (strcmp(mode, "alone")) service = start_service(events);
    if (!strcmp(mode, "in-loader") && !dlopen("./waiting.so", RTLD_NOW)) return 1;
    puts("ready");
    fflush(stdout);
    void *main_failed = wait_for_end("interrupted"), *own_failed;
    pthread_join(own, &own_failed);
    if (service) pthread_join(service, NULL);
    return main_failed || own_failed;
}
