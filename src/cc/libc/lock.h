/* One lock for all of a tile's contexts. Its holder may take it again. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

void __lock_tile(void);
void __unlock_tile(void);

#ifdef __cplusplus
}
#endif
