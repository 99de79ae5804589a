/* The compact vector layouts that vertex state may use on Mk2. Sources test these with #ifdef, so
 * those of Mk1 alone (SCALED_PTR32, SCALED_PTR64, DELTAN) stay undefined. */
#ifndef IPUSIM_AVAILABLE_VTYPES_H
#define IPUSIM_AVAILABLE_VTYPES_H

#define VECTOR_AVAIL_SHORT_SPAN 1
#define VECTOR_AVAIL_SCALED_PTR128 1
#define VECTORLIST_AVAIL_DELTANELEMENTS 1

#endif
