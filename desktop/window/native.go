package window

/*
// The back end links GLFW, but does not offer this call.
void glfwWaitEventsTimeout(double seconds);

#ifdef __linux__
#include <stdarg.h>
#include <stdio.h>

// The library's archive was built against glibc 2.38, where sscanf has this name.
__attribute__((weak)) int __isoc23_sscanf(const char *text, const char *format, ...) {
	va_list args;
	va_start(args, format);
	int matched = vsscanf(text, format, args);
	va_end(args);
	return matched;
}
#endif
*/
import "C"

import "time"

// waitForEvent sleeps until there is input, the back end's Refresh is called or the time is up.
func waitForEvent(limit time.Duration) { C.glfwWaitEventsTimeout(C.double(limit.Seconds())) }

// handOver copies data to memory that ImGui may keep and free.
func handOver(data []byte) uintptr { return uintptr(C.CBytes(data)) }
