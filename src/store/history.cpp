#include "store/history.h"
