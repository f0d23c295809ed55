<powershell>
$ErrorActionPreference = 'Stop'
$nodeup = ('C:\Program Files\Kubernetes\nodeup.exe')
$ProgressPreference = 'SilentlyContinue'
[Net.ServicePointManager]::SecurityProtocol = [Net.ServicePointManager]::SecurityProtocol -bor 'Tls12'
$new = "$nodeup.new"
function Test-Intact($file) { (Test-Path $file) -and (Get-FileHash $file).Hash -eq ('1111111111111111111111111111111111111111111111111111111111111111') }
$downloads = @(
 { Invoke-WebRequest -UseBasicParsing -TimeoutSec 60 -OutFile $new -Uri ('https://files.example.com/nodeup.exe') }
)
$null = New-Item -Force -ItemType Directory (Split-Path $nodeup)
:tries foreach ($pause in 0, 1, 3, 9, 27, 60, 80) {
 if (Test-Intact $nodeup) { break }
 Start-Sleep $pause
 foreach ($download in $downloads) {
  try { $null = . $download } catch { Write-Warning $_.Exception.Message; continue }
  if (Test-Intact $new) {
   # A program that runs cannot be replaced, only renamed.
   if (Test-Path $nodeup) { Rename-Item $nodeup ".nodeup-old-$(Get-Random)" }
   Move-Item $new $nodeup
   break tries
  }
 }
}
if (-not (Test-Intact $nodeup)) { throw 'nodeup: no download with the right sha256' }
$NODEUP_CONFIG = @'
(nodeup.json, gzipped, in base64)
'@
# Windows PowerShell takes a program's log for errors.
$ErrorActionPreference = 'Continue'
$NODEUP_CONFIG | . $nodeup apply --config -
exit $LASTEXITCODE
</powershell>
