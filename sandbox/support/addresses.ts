/** Where the sandbox's own servers listen. It is a documentation range, so it clashes with no vnet. */
export const SERVICES_ADDRESS = "192.0.2.1";

/** Public IP addresses are drawn from this documentation range. */
export const PUBLIC_ADDRESS_RANGE = "198.51.100.0/24";
