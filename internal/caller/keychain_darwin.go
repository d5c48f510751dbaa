package caller

// securityTool reads the keychain.
const securityTool = "/usr/bin/security"
