# Any interactive program can have a membrane. Copy this to ~/.config/spawn/membranes/,
# and `spawn wait` can tell when Python has finished a statement.
binary: python3
stateless: true
args:
  always: [-q]
rules:
  - {state: idle, screen: '^>>>.*\z'}
  - {state: working, screen: '^>>> \S'}
input:
  box: '^>>>(.*)\z'
  immediate: true
