apiVersion: v1alpha1
kind: RegistryAuthConfig
name: registry.example.com
username: puller
password: ${secret:registry-password}
