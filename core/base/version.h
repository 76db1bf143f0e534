#ifndef DL_BASE_VERSION_H
#define DL_BASE_VERSION_H

#define DL_VERSION "0.1.0"

#endif
